kind: Namespace
metadata: {name: infra, uid: 7c4cb400-59ac-4d48-8986-9731edda99d9}
---
kind: Namespace
metadata: {name: tunnelgate-system, uid: 144af7f1-2267-4f80-b2f8-5588d3000437}
---
kind: GatewayClassConfig
metadata: {name: cloudflare, uid: 901dad9c-4a1f-4ffd-a3af-0daf4a9c583f}
spec:
  access: {enabled: true}
  accountId: 0123456789abcdef0123456789abcdef
  cloudflareCredentialsSecretRef: {name: cloudflare, namespace: tunnelgate-system}
  cloudflared: {enabled: true}
  dns: {enabled: true}
  proxy: {mode: Auto}
  tunnelID: 11111111-1111-4111-8111-111111111111
status:
  conditions:
  - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The Secrets are in place, observedGeneration: 1, reason: SecretsResolved,
    status: 'True', type: SecretsResolved}
  - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The settings are valid, observedGeneration: 1, reason: Valid, status: 'True',
    type: Valid}
---
kind: GatewayClass
metadata:
  finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]
  name: cloudflare
  uid: b96339ad-a324-4edd-a516-94d194a5cd9d
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: cloudflare}
status:
  conditions:
  - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The class is served by tunnelgate, observedGeneration: 1, reason: Accepted,
    status: 'True', type: Accepted}
  - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The Gateway API CRDs are supported, observedGeneration: 1, reason: SupportedVersion,
    status: 'True', type: SupportedVersion}
  supportedFeatures:
  - {name: BackendTLSPolicySANValidation}
  - {name: GRPCRoute}
  - {name: GRPCRouteNamedRouteRule}
  - {name: Gateway}
  - {name: GatewayAddressEmpty}
  - {name: GatewayBackendClientCertificate}
  - {name: GatewayHTTPListenerIsolation}
  - {name: HTTPRoute}
  - {name: HTTPRoute303RedirectStatusCode}
  - {name: HTTPRoute307RedirectStatusCode}
  - {name: HTTPRoute308RedirectStatusCode}
  - {name: HTTPRouteBackendProtocolH2C}
  - {name: HTTPRouteBackendProtocolWebSocket}
  - {name: HTTPRouteBackendRequestHeaderModification}
  - {name: HTTPRouteBackendTimeout}
  - {name: HTTPRouteCORS}
  - {name: HTTPRouteDestinationPortMatching}
  - {name: HTTPRouteHostRewrite}
  - {name: HTTPRouteMethodMatching}
  - {name: HTTPRouteNamedRouteRule}
  - {name: HTTPRoutePathRedirect}
  - {name: HTTPRoutePathRewrite}
  - {name: HTTPRoutePortRedirect}
  - {name: HTTPRouteQueryParamMatching}
  - {name: HTTPRouteRequestMirror}
  - {name: HTTPRouteRequestMultipleMirrors}
  - {name: HTTPRouteRequestPercentageMirror}
  - {name: HTTPRouteRequestTimeout}
  - {name: HTTPRouteResponseHeaderModification}
  - {name: HTTPRouteSchemeRedirect}
  - {name: ListenerSet}
  - {name: ReferenceGrant}
---
kind: Gateway
metadata:
  annotations: {tunnelgate.dev/installation: 37d5c09ace86641c}
  finalizers: [tunnelgate.dev/cleanup]
  name: edge
  namespace: infra
  uid: 9d804466-d9ba-497f-bb0c-658d82a85308
spec:
  gatewayClassName: cloudflare
  listeners:
  - allowedRoutes:
      namespaces: {from: All}
    name: http
    port: 80
    protocol: HTTP
status:
  addresses:
  - {type: Hostname, value: 11111111-1111-4111-8111-111111111111.cfargotunnel.com}
  conditions:
  - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The Gateway is valid, observedGeneration: 1, reason: Accepted, status: 'True',
    type: Accepted}
  - {lastTransitionTime: '2026-12-31T10:40:34Z', message: Cloudflare has the tunnel's rules, observedGeneration: 1, reason: Programmed,
    status: 'True', type: Programmed}
  - {lastTransitionTime: '2026-12-31T10:40:34Z', message: All references are resolved, observedGeneration: 1, reason: ResolvedRefs,
    status: 'True', type: ResolvedRefs}
  - {lastTransitionTime: '2026-12-31T10:40:34Z', message: cloudflared is connected, observedGeneration: 1, reason: ConnectorReady,
    status: 'True', type: tunnelgate.dev/ConnectorReady}
  - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The tunnel's rules are managed by tunnelgate, observedGeneration: 1,
    reason: Adopted, status: 'True', type: tunnelgate.dev/Adopted}
  listeners:
  - attachedRoutes: 6
    conditions:
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The listener is valid, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: All references are resolved, observedGeneration: 1, reason: ResolvedRefs,
      status: 'True', type: ResolvedRefs}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: Cloudflare has the tunnel's rules, observedGeneration: 1, reason: Programmed,
      status: 'True', type: Programmed}
    name: http
    supportedKinds:
    - {group: gateway.networking.k8s.io, kind: HTTPRoute}
    - {group: gateway.networking.k8s.io, kind: GRPCRoute}
---
kind: Service
metadata: {name: a, namespace: default, uid: bf28da3d-3166-4c9f-be8d-efaf27d146da}
spec:
  ports:
  - {port: 80, protocol: TCP, targetPort: 80}
---
kind: Service
metadata: {name: b, namespace: default, uid: f53c1e72-54f8-427c-9992-178571877dc6}
spec:
  ports:
  - {port: 80, protocol: TCP, targetPort: 80}
---
kind: HTTPRoute
metadata: {name: admin, namespace: default, uid: 5f190536-7bf9-4ddb-9223-7f32b9868504}
spec:
  hostnames: [app.example.com]
  parentRefs:
  - {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
  rules:
  - backendRefs:
    - {group: '', kind: Service, name: b, port: 80, weight: 1}
    filters:
    - extensionRef: {group: tunnelgate.dev, kind: AccessPolicy, name: admin}
      type: ExtensionRef
    matches:
    - path: {type: PathPrefix, value: /admin}
status:
  parents:
  - conditions:
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The route is accepted, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: All references are resolved, observedGeneration: 1, reason: ResolvedRefs,
      status: 'True', type: ResolvedRefs}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: Cloudflare has the route's rules, observedGeneration: 1, reason: Programmed,
      status: 'True', type: Programmed}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The hostnames point at the tunnel, observedGeneration: 1, reason: DNSReady,
      status: 'True', type: tunnelgate.dev/DNSReady}
    controllerName: tunnelgate.dev/controller
    parentRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
---
kind: HTTPRoute
metadata: {name: app, namespace: default, uid: 980bb36a-7830-468a-9c40-8a47c9ba5cb5}
spec:
  hostnames: [app.example.com]
  parentRefs:
  - {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
  rules:
  - backendRefs:
    - {group: '', kind: Service, name: a, port: 80, weight: 1}
    matches:
    - path: {type: PathPrefix, value: /}
status:
  parents:
  - conditions:
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The route is accepted, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: All references are resolved, observedGeneration: 1, reason: ResolvedRefs,
      status: 'True', type: ResolvedRefs}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: Cloudflare has the route's rules, observedGeneration: 1, reason: Programmed,
      status: 'True', type: Programmed}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The hostnames point at the tunnel, observedGeneration: 1, reason: DNSReady,
      status: 'True', type: tunnelgate.dev/DNSReady}
    controllerName: tunnelgate.dev/controller
    parentRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
---
kind: HTTPRoute
metadata: {name: orders, namespace: default, uid: 58b4d3d6-fe74-47a0-a8da-ba544c5faf44}
spec:
  hostnames: [shop.example.com]
  parentRefs:
  - {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
  rules:
  - backendRefs:
    - {group: '', kind: Service, name: b, port: 80, weight: 1}
    filters:
    - extensionRef: {group: tunnelgate.dev, kind: AccessPolicy, name: orders}
      type: ExtensionRef
    - responseHeaderModifier:
        set:
        - {name: x-stamp, value: '1'}
      type: ResponseHeaderModifier
    matches:
    - path: {type: PathPrefix, value: /orders}
status:
  parents:
  - conditions:
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The route is accepted, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: All references are resolved, observedGeneration: 1, reason: ResolvedRefs,
      status: 'True', type: ResolvedRefs}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: Cloudflare has the route's rules, observedGeneration: 1, reason: Programmed,
      status: 'True', type: Programmed}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The hostnames point at the tunnel, observedGeneration: 1, reason: DNSReady,
      status: 'True', type: tunnelgate.dev/DNSReady}
    controllerName: tunnelgate.dev/controller
    parentRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
---
kind: HTTPRoute
metadata: {name: plain, namespace: default, uid: ddaaddf1-a00a-4c5c-b18c-3934b536f83b}
spec:
  hostnames: [plain.example.com]
  parentRefs:
  - {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
  rules:
  - backendRefs:
    - {group: '', kind: Service, name: a, port: 80, weight: 1}
    matches:
    - path: {type: PathPrefix, value: /}
status:
  parents:
  - conditions:
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The route is accepted, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: All references are resolved, observedGeneration: 1, reason: ResolvedRefs,
      status: 'True', type: ResolvedRefs}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: Cloudflare has the route's rules, observedGeneration: 1, reason: Programmed,
      status: 'True', type: Programmed}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The hostnames point at the tunnel, observedGeneration: 1, reason: DNSReady,
      status: 'True', type: tunnelgate.dev/DNSReady}
    controllerName: tunnelgate.dev/controller
    parentRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
---
kind: HTTPRoute
metadata: {name: shop, namespace: default, uid: 7ecf0383-08b3-4d67-859b-c7273093df6d}
spec:
  hostnames: [shop.example.com]
  parentRefs:
  - {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
  rules:
  - backendRefs:
    - {group: '', kind: Service, name: a, port: 80, weight: 1}
    filters:
    - responseHeaderModifier:
        set:
        - {name: x-stamp, value: '1'}
      type: ResponseHeaderModifier
    matches:
    - path: {type: PathPrefix, value: /}
status:
  parents:
  - conditions:
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The route is accepted, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: All references are resolved, observedGeneration: 1, reason: ResolvedRefs,
      status: 'True', type: ResolvedRefs}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: Cloudflare has the route's rules, observedGeneration: 1, reason: Programmed,
      status: 'True', type: Programmed}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The hostnames point at the tunnel, observedGeneration: 1, reason: DNSReady,
      status: 'True', type: tunnelgate.dev/DNSReady}
    controllerName: tunnelgate.dev/controller
    parentRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
---
kind: HTTPRoute
metadata: {name: wiki, namespace: default, uid: 5edf5f72-25dd-4cf1-a249-1ebb04c7a31b}
spec:
  hostnames: [wiki.example.com]
  parentRefs:
  - {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
  rules:
  - backendRefs:
    - {group: '', kind: Service, name: b, port: 80, weight: 1}
    filters:
    - extensionRef: {group: tunnelgate.dev, kind: AccessPolicy, name: wiki}
      type: ExtensionRef
    matches:
    - path: {type: PathPrefix, value: /}
status:
  parents:
  - conditions:
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The route is accepted, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: All references are resolved, observedGeneration: 1, reason: ResolvedRefs,
      status: 'True', type: ResolvedRefs}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: Cloudflare has the route's rules, observedGeneration: 1, reason: Programmed,
      status: 'True', type: Programmed}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The hostnames point at the tunnel, observedGeneration: 1, reason: DNSReady,
      status: 'True', type: tunnelgate.dev/DNSReady}
    controllerName: tunnelgate.dev/controller
    parentRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
---
kind: AccessPolicy
metadata: {name: admin, namespace: default, uid: 6cc6c9b9-8b89-4a72-9c7a-ee7658e0c569}
spec:
  allow:
    emails: [ops@example.com]
  targetRefs:
  - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: admin}
status:
  ancestors:
  - ancestorRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
    conditions:
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The policy is valid, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: 'Cloudflare has the applications, and the rules that check their
        tokens', observedGeneration: 1, reason: Programmed, status: 'True', type: Programmed}
    controllerName: tunnelgate.dev/controller
---
kind: AccessPolicy
metadata: {name: orders, namespace: default, uid: 2ccd5333-5ac8-4871-b0b6-92e485647346}
spec:
  allow:
    emails: [ops@example.com]
  targetRefs:
  - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: orders}
status:
  ancestors:
  - ancestorRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
    conditions:
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The policy is valid, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: 'Cloudflare has the applications, and the rules that check their
        tokens', observedGeneration: 1, reason: Programmed, status: 'True', type: Programmed}
    controllerName: tunnelgate.dev/controller
---
kind: AccessPolicy
metadata: {name: wiki, namespace: default, uid: 5cdfe8db-6d80-4876-9c91-4924fd0c7ea5}
spec:
  allow:
    emails: [ops@example.com]
  targetRefs:
  - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: wiki}
status:
  ancestors:
  - ancestorRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
    conditions:
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: The policy is valid, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-31T10:40:34Z', message: 'Cloudflare has the applications, and the rules that check their
        tokens', observedGeneration: 1, reason: Programmed, status: 'True', type: Programmed}
    controllerName: tunnelgate.dev/controller
---
data: {api-token: c2ltdWxhdGVkLWFwaS10b2tlbg==}
kind: Secret
metadata: {name: cloudflare, namespace: tunnelgate-system, uid: 0ed8db59-eafd-4745-8adc-227a02ed0615}
type: Opaque
---
data: {tunnel-token: ZXlKaElqb2lNREV5TXpRMU5qYzRPV0ZpWTJSbFpqQXhNak0wTlRZM09EbGhZbU5rWldZaUxDSnpJam9pWXpKV2FtTnRWakJKUnpsdFNVUkZlRTFVUlhoTlZFVjRURlJGZUUxVVJYUk9SRVY0VFZNd05FMVVSWGhNVkVWNFRWUkZlRTFVUlhoTlZFVjRUVkU5UFNJc0luUWlPaUl4TVRFeE1URXhNUzB4TVRFeExUUXhNVEV0T0RFeE1TMHhNVEV4TVRFeE1URXhNVEVpZlE9PQ==}
kind: Secret
metadata:
  annotations: {tunnelgate.dev/class: cloudflare, tunnelgate.dev/digest: ec39a26bd9fce3a5, tunnelgate.dev/gateways: infra/edge}
  labels: {app.kubernetes.io/managed-by: tunnelgate, app.kubernetes.io/name: cloudflared, tunnelgate.dev/installation: 37d5c09ace86641c,
    tunnelgate.dev/tunnel: 11111111-1111-4111-8111-111111111111}
  name: cloudflared-11111111-1111-4111-8111-111111111111
  namespace: tunnelgate-system
  uid: 446719a9-2829-459e-9761-8243b2dc5dae
type: Opaque
---
data: {table.json.gz: H4sIAAAAAAAA/+1YTW8aMRD9Lz5vKQTyUW5RlAqpUg9VbghVxp5lLby2a3tJUJT/3hl7CYG2IiVpVEWLhLQ8e+aNx++td7lnK/BBWcPGg4I57gVoNr5nHlaqhc8/XZwPhmfD0eBkWLDI5xpoRmVDDGw8zVeG14gy7lwP7njtNPSErVnBwESvIE/0DYX2C1bzKCqQeP1QbODBDjwrWGMef7OSa31TedssKkYhTyid5socJB0emT1U9vCKTn6/otGRnLdqqQ5ynj47OY5RSA5WkvZuqQxNm8ToMDnOi8QroeSNjh+5rJVBHCfBXVpRS9WmaGGSS6wonfNQKoRYG/pAnIuG+0QWgdckDYGLKxhvpAIjUi4m+mUJ0E+fEX4v+juf0aFxNsPaSqUjahjzISsXMan2npXW36YKsOS2sZsFzrGOW1CLKibZ7SSwXi1UShDAr5TYj6N9Qmjea8FeWIme0E3AFD1tBdc4yVkfKYVp6jl4Nr6gHgbsYCqjym03ADLQFpywMW5YACR3VH2gUGGNARFvVA24PWxsGq3RfTrsI8J9AXCXWq1ggympYW8aQVc5ZWbIsLETtOz6eg1zlMwjTIucAJdUe0aoGeC/pj7uI5+9rSepLXmECwEuXpr1FfioSiV4hC3hVdWYJchrI6xUZrEZsLjTvu0GIdgwTJ+j04626whUF6o5PDZNaBRU/IULRYg5Ym5DyPe0Hw1sy5xzsQQjvz1FMcJD9Ost3fcQlViuWzZy6rMs5NxRBtqxTi7h7+XNj5Q338qbd/Lu5P1neVsvSVFHHRFt7GudEaeHxvfOCOpTcKgRyAoI2QvYoOmU3X0IEY9dLGHAZmQ3KbNtPNSWBDidpbq7U6az4X9gw/To250zncDfq8Dp7ev19f12R0DnkM4h/9Yh9F/Byx3ykgews0Pj3Ut655239Q7eoR9+AtofADnZFAAA}
kind: Secret
metadata:
  annotations: {tunnelgate.dev/class: cloudflare, tunnelgate.dev/digest: 9a11e6d6b8f65a11, tunnelgate.dev/gateways: infra/edge,
    tunnelgate.dev/table-digest: '1798713634123'}
  labels: {app.kubernetes.io/managed-by: tunnelgate, app.kubernetes.io/name: cloudflared, tunnelgate.dev/installation: 37d5c09ace86641c,
    tunnelgate.dev/tunnel: 11111111-1111-4111-8111-111111111111}
  name: cloudflared-11111111-1111-4111-8111-111111111111-table
  namespace: tunnelgate-system
  uid: 119bc506-cb75-4a6e-b27a-eb0bf5d056ed
type: Opaque
---
data: {ledger.json: eyJ2ZXJzaW9uIjoxLCJob2xkZXJzIjp7InJlY29yZHMiOnsiYXBwLmV4YW1wbGUuY29tIjoiZGVmYXVsdCIsInBsYWluLmV4YW1wbGUuY29tIjoiZGVmYXVsdCIsInNob3AuZXhhbXBsZS5jb20iOiJkZWZhdWx0Iiwid2lraS5leGFtcGxlLmNvbSI6ImRlZmF1bHQifSwiZXhjbHVzaXZlIjp7fX0sImZvb3RwcmludHMiOnt9LCJ3YXJuaW5ncyI6W10sImFwcGxpY2F0aW9ucyI6eyJhcHAuZXhhbXBsZS5jb20vYWRtaW4iOnsicG9saWN5IjoiZGVmYXVsdC9hZG1pbiIsInRlYW0iOiJhY21lIiwiYXVkaWVuY2UiOiJjMGZmZWUwMDAwMDA0MDAwODAwMDAwMDAwMDAwMDAwNGMwZmZlZTAwMDAwMDQwMDA4MDAwMDAwMDAwMDAwMDA0In0sInNob3AuZXhhbXBsZS5jb20vb3JkZXJzIjp7InBvbGljeSI6ImRlZmF1bHQvb3JkZXJzIiwidGVhbSI6ImFjbWUiLCJhdWRpZW5jZSI6ImMwZmZlZTAwMDAwMDQwMDA4MDAwMDAwMDAwMDAwMDA1YzBmZmVlMDAwMDAwNDAwMDgwMDAwMDAwMDAwMDAwMDUifSwid2lraS5leGFtcGxlLmNvbSI6eyJwb2xpY3kiOiJkZWZhdWx0L3dpa2kiLCJ0ZWFtIjoiYWNtZSIsImF1ZGllbmNlIjoiYzBmZmVlMDAwMDAwNDAwMDgwMDAwMDAwMDAwMDAwMDZjMGZmZWUwMDAwMDA0MDAwODAwMDAwMDAwMDAwMDAwNiJ9fX0=}
kind: Secret
metadata:
  annotations: {tunnelgate.dev/digest: a61278cfbc25743f}
  labels: {app.kubernetes.io/managed-by: tunnelgate, tunnelgate.dev/installation: 37d5c09ace86641c}
  name: tunnelgate-ledger-37d5c09ace86641c
  namespace: tunnelgate-system
  uid: 45d6730f-44db-44e0-a912-9691522b3375
type: Opaque
---
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  annotations: {tunnelgate.dev/class: cloudflare, tunnelgate.dev/digest: 31bb7ebc6af3e3f7, tunnelgate.dev/gateways: infra/edge}
  labels: {app.kubernetes.io/managed-by: tunnelgate, app.kubernetes.io/name: cloudflared, tunnelgate.dev/installation: 37d5c09ace86641c,
    tunnelgate.dev/tunnel: 11111111-1111-4111-8111-111111111111}
  name: cloudflared-11111111-1111-4111-8111-111111111111
  namespace: tunnelgate-system
  uid: 58457ace-3ead-40d4-86b2-ebd4b208e450
---
kind: Role
metadata:
  annotations: {tunnelgate.dev/class: cloudflare, tunnelgate.dev/digest: 7f2eb845248b51ec, tunnelgate.dev/gateways: infra/edge}
  labels: {app.kubernetes.io/managed-by: tunnelgate, app.kubernetes.io/name: cloudflared, tunnelgate.dev/installation: 37d5c09ace86641c,
    tunnelgate.dev/tunnel: 11111111-1111-4111-8111-111111111111}
  name: cloudflared-11111111-1111-4111-8111-111111111111
  namespace: tunnelgate-system
  uid: defc842a-4def-44fb-9145-256bc56d5cb9
rules:
- apiGroups: ['']
  resourceNames: [cloudflared-11111111-1111-4111-8111-111111111111-table]
  resources: [secrets]
  verbs: [get, list, watch]
---
kind: RoleBinding
metadata:
  annotations: {tunnelgate.dev/class: cloudflare, tunnelgate.dev/digest: a17d3661b5ef1517, tunnelgate.dev/gateways: infra/edge}
  labels: {app.kubernetes.io/managed-by: tunnelgate, app.kubernetes.io/name: cloudflared, tunnelgate.dev/installation: 37d5c09ace86641c,
    tunnelgate.dev/tunnel: 11111111-1111-4111-8111-111111111111}
  name: cloudflared-11111111-1111-4111-8111-111111111111
  namespace: tunnelgate-system
  uid: 32de445f-b428-41a1-ab7e-436c38f076cd
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cloudflared-11111111-1111-4111-8111-111111111111}
subjects:
- {kind: ServiceAccount, name: cloudflared-11111111-1111-4111-8111-111111111111, namespace: tunnelgate-system}
---
kind: Deployment
metadata:
  annotations: {tunnelgate.dev/class: cloudflare, tunnelgate.dev/digest: 2e0a3401ad25ced3, tunnelgate.dev/gateways: infra/edge}
  labels: {app.kubernetes.io/managed-by: tunnelgate, app.kubernetes.io/name: cloudflared, tunnelgate.dev/installation: 37d5c09ace86641c,
    tunnelgate.dev/tunnel: 11111111-1111-4111-8111-111111111111}
  name: cloudflared-11111111-1111-4111-8111-111111111111
  namespace: tunnelgate-system
  uid: 51fe362e-4806-48e9-99b2-97829e49fb63
spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels: {app.kubernetes.io/name: cloudflared, tunnelgate.dev/tunnel: 11111111-1111-4111-8111-111111111111}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    type: RollingUpdate
  template:
    metadata:
      annotations: {tunnelgate.dev/token-digest: 0cabe285b91097af}
      labels: {app.kubernetes.io/name: cloudflared, tunnelgate.dev/tunnel: 11111111-1111-4111-8111-111111111111}
    spec:
      automountServiceAccountToken: false
      containers:
      - args: [tunnel, --no-autoupdate, --metrics, '0.0.0.0:2000', --protocol, auto, run]
        env:
        - name: TUNNEL_TOKEN
          valueFrom:
            secretKeyRef: {key: tunnel-token, name: cloudflared-11111111-1111-4111-8111-111111111111}
        - {name: TUNNEL_DISABLE_PATH_NORMALIZATION, value: 'false'}
        image: cloudflare/cloudflared:2026.11.2
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 6
          httpGet: {path: /healthcheck, port: metrics, scheme: HTTP}
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 1
        name: cloudflared
        ports:
        - {containerPort: 2000, name: metrics, protocol: TCP}
        readinessProbe:
          failureThreshold: 3
          httpGet: {path: /ready, port: metrics, scheme: HTTP}
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 1
        resources:
          requests: {cpu: 10m, memory: 32Mi}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
          readOnlyRootFilesystem: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsConfig:
        options:
        - {name: ndots, value: '2'}
      dnsPolicy: ClusterFirst
      enableServiceLinks: false
      initContainers:
      - args: [proxy, --table-secret, tunnelgate-system/cloudflared-11111111-1111-4111-8111-111111111111-table, --table-file,
          /etc/tunnelgate/table.json.gz]
        image: example.com/tunnelgate:0.2
        imagePullPolicy: IfNotPresent
        name: tunnelgate-proxy
        ports:
        - {containerPort: 2003, name: proxy-metrics, protocol: TCP}
        readinessProbe:
          failureThreshold: 3
          httpGet: {path: /readyz, port: proxy-metrics, scheme: HTTP}
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          requests: {cpu: 10m, memory: 32Mi}
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 120
          httpGet: {path: /readyz, port: proxy-metrics, scheme: HTTP}
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 1
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - {mountPath: /etc/tunnelgate, name: proxy-table, readOnly: true}
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: proxy-account, readOnly: true}
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      serviceAccount: cloudflared-11111111-1111-4111-8111-111111111111
      serviceAccountName: cloudflared-11111111-1111-4111-8111-111111111111
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
      - labelSelector:
          matchLabels: {app.kubernetes.io/name: cloudflared, tunnelgate.dev/tunnel: 11111111-1111-4111-8111-111111111111}
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - name: proxy-table
        secret: {defaultMode: 420, secretName: cloudflared-11111111-1111-4111-8111-111111111111-table}
      - name: proxy-account
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap: {name: kube-root-ca.crt}
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
status:
  availableReplicas: 2
  conditions:
  - {lastTransitionTime: null, lastUpdateTime: null, message: table.json.gz, status: 'True', type: testbed/PodTable}
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
---
kind: PodDisruptionBudget
metadata:
  annotations: {tunnelgate.dev/class: cloudflare, tunnelgate.dev/digest: 0dbff24e158810be, tunnelgate.dev/gateways: infra/edge}
  labels: {app.kubernetes.io/managed-by: tunnelgate, app.kubernetes.io/name: cloudflared, tunnelgate.dev/installation: 37d5c09ace86641c,
    tunnelgate.dev/tunnel: 11111111-1111-4111-8111-111111111111}
  name: cloudflared-11111111-1111-4111-8111-111111111111
  namespace: tunnelgate-system
  uid: 8a58de88-0ba8-411f-ad14-20e7995d1150
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: cloudflared, tunnelgate.dev/tunnel: 11111111-1111-4111-8111-111111111111}
