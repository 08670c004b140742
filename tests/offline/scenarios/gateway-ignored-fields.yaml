# Gateway fields that have no effect are named in Degraded.
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec: {controllerName: tunnelgate.dev/controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: cf
  infrastructure: {labels: {team: red}}
  tls: {backend: {clientCertificateRef: {name: client, namespace: vault}}}
  listeners: [{name: https, protocol: HTTPS, port: 443, tls: {options: {example.com/min-version: "1.3"}}}]
