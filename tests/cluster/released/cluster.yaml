kind: Namespace
metadata: {name: infra, uid: f626cb63-b07e-46fe-8b19-159eeddd546a}
---
kind: Namespace
metadata: {name: shop, uid: 825e70fa-cc8e-4be9-980c-0a27dede18bc}
---
kind: Namespace
metadata: {name: tunnelgate-system, uid: 5201bb32-b941-4261-a41e-484910e873a2}
---
kind: GatewayClassConfig
metadata: {name: cloudflare, uid: c4640eda-d4ab-48f7-a38c-9fa7521fae43}
spec:
  cloudflareCredentialsSecretRef: {name: cloudflare, namespace: tunnelgate-system}
  dns: {enabled: true}
  provision: {namePrefix: prod}
status:
  conditions:
  - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The Secrets are in place, observedGeneration: 2, reason: SecretsResolved,
    status: 'True', type: SecretsResolved}
  - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The settings are valid, observedGeneration: 2, reason: Valid, status: 'True',
    type: Valid}
---
kind: GatewayClass
metadata:
  finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]
  name: cloudflare
  uid: c5e535ad-3c2f-4360-a0c9-bbd58c276e0d
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: cloudflare}
status:
  conditions:
  - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The class is served by tunnelgate, observedGeneration: 1, reason: Accepted,
    status: 'True', type: Accepted}
  - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The Gateway API CRDs are supported, observedGeneration: 1, reason: SupportedVersion,
    status: 'True', type: SupportedVersion}
  supportedFeatures:
  - {name: Gateway}
  - {name: GatewayHTTPListenerIsolation}
  - {name: HTTPRouteBackendProtocolWebSocket}
  - {name: HTTPRouteHostRewrite}
  - {name: HTTPRouteNamedRouteRule}
  - {name: HTTPRouteParentRefPort}
  - {name: ReferenceGrant}
---
kind: Gateway
metadata:
  finalizers: [tunnelgate.dev/cleanup]
  name: edge
  namespace: infra
  uid: f53d06d5-c6ce-4190-9260-cad467fd1cb1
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
  - {type: Hostname, value: c0ffee00-0000-4000-8000-000000000002.cfargotunnel.com}
  conditions:
  - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The Gateway is valid, observedGeneration: 1, reason: Accepted, status: 'True',
    type: Accepted}
  - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The tunnel is being synced, observedGeneration: 1, reason: Programmed,
    status: 'True', type: Programmed}
  - {lastTransitionTime: '2026-12-29T13:52:24Z', message: All references are resolved, observedGeneration: 1, reason: ResolvedRefs,
    status: 'True', type: ResolvedRefs}
  - {lastTransitionTime: '2026-12-29T13:52:24Z', message: Waiting for Cloudflare, observedGeneration: 1, reason: Pending,
    status: 'False', type: tunnelgate.dev/ConnectorReady}
  - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The tunnel's rules are managed by tunnelgate, observedGeneration: 1,
    reason: Adopted, status: 'True', type: tunnelgate.dev/Adopted}
  listeners:
  - attachedRoutes: 3
    conditions:
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The listener is valid, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: All references are resolved, observedGeneration: 1, reason: ResolvedRefs,
      status: 'True', type: ResolvedRefs}
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The tunnel is being synced, observedGeneration: 1, reason: Programmed,
      status: 'True', type: Programmed}
    name: http
    supportedKinds:
    - {group: gateway.networking.k8s.io, kind: HTTPRoute}
    - {group: gateway.networking.k8s.io, kind: GRPCRoute}
---
kind: OriginSettings
metadata: {name: self-signed, namespace: default, uid: d5c61438-0df8-4365-af1f-3ec18b95a0ad}
spec: {connectTimeout: 10s, noTLSVerify: true, scheme: https}
---
kind: Service
metadata: {name: a, namespace: default, uid: 10a636f7-4773-4000-8d00-cc8be267ea13}
spec:
  ports:
  - {port: 80, protocol: TCP, targetPort: 80}
---
kind: Service
metadata: {name: b, namespace: default, uid: 31cd777c-3b2a-4012-a6d2-a76281877744}
spec:
  ports:
  - {port: 80, protocol: TCP, targetPort: 80}
---
kind: Service
metadata:
  annotations: {httproute.controller/expose: 'true', httproute.controller/hostname: web.example.com}
  finalizers: [httproute.controller/httproute-finalizer]
  name: web
  namespace: shop
  uid: 2256bf18-5154-4868-9225-de550587cfab
spec:
  ports:
  - {name: http, port: 80, protocol: TCP, targetPort: 80}
  - {name: admin, port: 9000, protocol: TCP, targetPort: 9000}
---
kind: HTTPRoute
metadata: {name: app, namespace: default, uid: 2da7686b-7438-41bb-afd6-eae95a222e1d}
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
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The route is accepted, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: All references are resolved, observedGeneration: 1, reason: ResolvedRefs,
      status: 'True', type: ResolvedRefs}
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: Cloudflare has the route's rules, observedGeneration: 1, reason: Programmed,
      status: 'True', type: Programmed}
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The hostnames point at the tunnel, observedGeneration: 1, reason: DNSReady,
      status: 'True', type: tunnelgate.dev/DNSReady}
    controllerName: tunnelgate.dev/controller
    parentRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
---
kind: HTTPRoute
metadata: {name: secure, namespace: default, uid: 2ffc5207-445a-4142-9f90-02c6dd0e2f54}
spec:
  hostnames: [secure.example.com]
  parentRefs:
  - {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
  rules:
  - backendRefs:
    - {group: '', kind: Service, name: b, port: 80, weight: 1}
    filters:
    - extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: self-signed}
      type: ExtensionRef
    matches:
    - path: {type: PathPrefix, value: /admin}
  - backendRefs:
    - {group: '', kind: Service, name: a, port: 80, weight: 1}
    matches:
    - path: {type: PathPrefix, value: /}
status:
  parents:
  - conditions:
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The route is accepted, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: All references are resolved, observedGeneration: 1, reason: ResolvedRefs,
      status: 'True', type: ResolvedRefs}
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: Cloudflare has the route's rules, observedGeneration: 1, reason: Programmed,
      status: 'True', type: Programmed}
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The hostnames point at the tunnel, observedGeneration: 1, reason: DNSReady,
      status: 'True', type: tunnelgate.dev/DNSReady}
    controllerName: tunnelgate.dev/controller
    parentRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
---
kind: HTTPRoute
metadata:
  annotations: {tunnelgate.dev/digest: 43e878de61ceaf30, tunnelgate.dev/service: shop/web}
  labels: {app.kubernetes.io/managed-by: tunnelgate, tunnelgate.dev/installation: 37d5c09ace86641c}
  name: shop-web
  namespace: infra
  uid: 8e0d3dbd-506e-45f3-a704-a186c6793045
spec:
  hostnames: [web.example.com]
  parentRefs:
  - {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
  rules:
  - backendRefs:
    - {group: '', kind: Service, name: web, namespace: shop, port: 80, weight: 1}
    matches:
    - path: {type: PathPrefix, value: /}
status:
  parents:
  - conditions:
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The route is accepted, observedGeneration: 1, reason: Accepted,
      status: 'True', type: Accepted}
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: All references are resolved, observedGeneration: 1, reason: ResolvedRefs,
      status: 'True', type: ResolvedRefs}
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: Cloudflare has the route's rules, observedGeneration: 1, reason: Programmed,
      status: 'True', type: Programmed}
    - {lastTransitionTime: '2026-12-29T13:52:24Z', message: The hostnames point at the tunnel, observedGeneration: 1, reason: DNSReady,
      status: 'True', type: tunnelgate.dev/DNSReady}
    controllerName: tunnelgate.dev/controller
    parentRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: infra}
---
kind: ReferenceGrant
metadata:
  annotations: {tunnelgate.dev/digest: 8ff7ac3f085b2dff, tunnelgate.dev/service: shop/web}
  labels: {app.kubernetes.io/managed-by: tunnelgate, tunnelgate.dev/installation: 37d5c09ace86641c}
  name: web-backend
  namespace: shop
  ownerReferences:
  - {apiVersion: v1, controller: true, kind: Service, name: web, uid: 2256bf18-5154-4868-9225-de550587cfab}
  uid: 0a03b9b2-d369-4ec8-b64c-323c859ce4dd
spec:
  from:
  - {group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: infra}
  to:
  - {group: '', kind: Service, name: web}
---
kind: Deployment
metadata:
  annotations: {tunnelgate.dev/class: cloudflare, tunnelgate.dev/digest: a091da859ceaf985, tunnelgate.dev/gateways: infra/edge}
  labels: {app.kubernetes.io/managed-by: tunnelgate, app.kubernetes.io/name: cloudflared, tunnelgate.dev/installation: 37d5c09ace86641c,
    tunnelgate.dev/tunnel: c0ffee00-0000-4000-8000-000000000002}
  name: cloudflared-c0ffee00-0000-4000-8000-000000000002
  namespace: tunnelgate-system
  uid: 499ae559-71c7-4cfd-98ee-0ea89d762ee8
spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels: {app.kubernetes.io/name: cloudflared, tunnelgate.dev/tunnel: c0ffee00-0000-4000-8000-000000000002}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    type: RollingUpdate
  template:
    metadata:
      annotations: {tunnelgate.dev/token-digest: ea9dd150741a8ab7}
      labels: {app.kubernetes.io/name: cloudflared, tunnelgate.dev/tunnel: c0ffee00-0000-4000-8000-000000000002}
    spec:
      automountServiceAccountToken: false
      containers:
      - args: [tunnel, --no-autoupdate, --metrics, '0.0.0.0:2000', --protocol, auto, run]
        env:
        - name: TUNNEL_TOKEN
          valueFrom:
            secretKeyRef: {key: tunnel-token, name: cloudflared-c0ffee00-0000-4000-8000-000000000002}
        image: cloudflare/cloudflared:2026.8.2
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
      dnsPolicy: ClusterFirst
      enableServiceLinks: false
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
      - labelSelector:
          matchLabels: {app.kubernetes.io/name: cloudflared, tunnelgate.dev/tunnel: c0ffee00-0000-4000-8000-000000000002}
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
status: {availableReplicas: 2, observedGeneration: 1, readyReplicas: 2, replicas: 2, updatedReplicas: 2}
---
data: {api-token: c2ltdWxhdGVkLWFwaS10b2tlbg==}
kind: Secret
metadata: {name: cloudflare, namespace: tunnelgate-system, uid: a5f1fa8a-6649-4631-bf72-203697c9d4c6}
type: Opaque
---
data: {tunnel-token: ZXlKaElqb2lNREV5TXpRMU5qYzRPV0ZpWTJSbFpqQXhNak0wTlRZM09EbGhZbU5rWldZaUxDSnpJam9pWXpKV2FtTnRWakJKUnpsdFNVZE5kMXB0V214YVZFRjNURlJCZDAxRVFYUk9SRUYzVFVNd05FMUVRWGRNVkVGM1RVUkJkMDFFUVhkTlJFRjNUV2M5UFNJc0luUWlPaUpqTUdabVpXVXdNQzB3TURBd0xUUXdNREF0T0RBd01DMHdNREF3TURBd01EQXdNRElpZlE9PQ==}
kind: Secret
metadata:
  annotations: {tunnelgate.dev/class: cloudflare, tunnelgate.dev/digest: 834fc7611cd9214a, tunnelgate.dev/gateways: infra/edge}
  labels: {app.kubernetes.io/managed-by: tunnelgate, app.kubernetes.io/name: cloudflared, tunnelgate.dev/installation: 37d5c09ace86641c,
    tunnelgate.dev/tunnel: c0ffee00-0000-4000-8000-000000000002}
  name: cloudflared-c0ffee00-0000-4000-8000-000000000002
  namespace: tunnelgate-system
  uid: 1e940146-4f64-4140-ada9-aec9a6a9bef0
type: Opaque
---
kind: PodDisruptionBudget
metadata:
  annotations: {tunnelgate.dev/class: cloudflare, tunnelgate.dev/digest: 26325be76cf4fa45, tunnelgate.dev/gateways: infra/edge}
  labels: {app.kubernetes.io/managed-by: tunnelgate, app.kubernetes.io/name: cloudflared, tunnelgate.dev/installation: 37d5c09ace86641c,
    tunnelgate.dev/tunnel: c0ffee00-0000-4000-8000-000000000002}
  name: cloudflared-c0ffee00-0000-4000-8000-000000000002
  namespace: tunnelgate-system
  uid: f1ed7eb8-ac4a-4225-aebf-0f45a490bfc4
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: cloudflared, tunnelgate.dev/tunnel: c0ffee00-0000-4000-8000-000000000002}
