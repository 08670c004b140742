# A Gateway can ask only for the address that its tunnel has.
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec: {controllerName: tunnelgate.dev/controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: own}
spec:
  gatewayClassName: cf
  addresses: [{type: Hostname, value: 11111111-1111-4111-8111-111111111111.cfargotunnel.com}]
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: any}
spec:
  gatewayClassName: cf
  addresses: [{type: Hostname}]
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: other}
spec:
  gatewayClassName: cf
  addresses: [{type: Hostname, value: lb.example.com}]
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: ip}
spec:
  gatewayClassName: cf
  addresses: [{value: 192.0.2.1}]
  listeners: [{name: http, protocol: HTTP, port: 80}]
