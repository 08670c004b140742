# Access is on unless required is false, needs a team that is a label, and always has an audTag.
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: cf}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata: {name: cf}
spec:
  proxy: {mode: Never}
  cloudflareCredentialsSecretRef: {name: cloudflare}
  tunnelID: 11111111-1111-4111-8111-111111111111
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: implied}
spec:
  parentRefs: [{name: edge}]
  hostnames: [implied.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: implied}}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: implied}
spec: {access: {teamName: acme, audTag: [staff]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: no-tags}
spec:
  parentRefs: [{name: edge}]
  hostnames: [no-tags.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: no-tags}}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: no-tags}
spec: {access: {teamName: acme}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: no-team}
spec:
  parentRefs: [{name: edge}]
  hostnames: [no-team.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: no-team}}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: no-team}
spec: {access: {audTag: [staff]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: pasted}
spec:
  parentRefs: [{name: edge}]
  hostnames: [pasted.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: pasted}}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: pasted}
spec: {access: {teamName: acme.cloudflareaccess.com}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: open}
spec:
  parentRefs: [{name: edge}]
  hostnames: [open.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: open}}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: open}
spec: {access: {required: false}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: unchecked}
spec:
  parentRefs: [{name: edge}]
  hostnames: [unchecked.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: unchecked}}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: unchecked}
spec: {access: {required: false, teamName: acme, audTag: [staff]}}
