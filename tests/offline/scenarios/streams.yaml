# An SSH or TCP rule takes a whole hostname, never passes the proxy, and is degraded without a login.
---
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata: {name: cf}
spec:
  cloudflareCredentialsSecretRef: {name: token}
  provision: {namePrefix: cf}
  access: {enabled: true}
  proxy: {mode: Always}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: cf}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: box}, spec: {ports: [{port: 22, appProtocol: ssh}, {port: 5432, appProtocol: postgresql}]}}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: ssh}
spec:
  scheme: ssh
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: tcp}
spec:
  scheme: tcp
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: git}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["git.example.com"]
  rules:
    - {filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: ssh}}], backendRefs: [{name: box, port: 22}]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: git}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: git}]
  allow: {emails: [ops@example.com]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: manual}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["git.example.com"]
  rules:
    - {matches: [{path: {value: "/docs"}}], backendRefs: [{name: web, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: db}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["db.example.com"]
  rules:
    - {filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: tcp}}], backendRefs: [{name: box, port: 5432}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: path}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["path.example.com"]
  rules:
    - {filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: ssh}}], matches: [{path: {value: "/ssh"}}], backendRefs: [{name: box, port: 22}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: wild}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["*.example.org"]
  rules:
    - {filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: ssh}}], backendRefs: [{name: box, port: 22}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: default}
spec:
  parentRefs: [{name: edge, namespace: default}]
  hostnames: [site.example.com]
  rules: [{matches: [{path: {value: /}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: younger}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["site.example.com"]
  rules:
    - {filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: ssh}}], backendRefs: [{name: box, port: 22}]}
