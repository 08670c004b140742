# Once per cluster: how to reach Cloudflare, and what tunnelgate may make there.
apiVersion: v1
kind: Namespace
metadata:
  name: tunnelgate-system
---
apiVersion: v1
kind: Secret
metadata:
  name: cloudflare
  namespace: tunnelgate-system
stringData:
  # Needs Account / Cloudflare Tunnel / Edit, Zone / Zone / Read and Zone / DNS / Edit.
  api-token: replace-with-your-api-token
---
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata:
  name: cloudflare
spec:
  # Add `accountId` unless the token can list exactly one account.
  cloudflareCredentialsSecretRef:
    name: cloudflare
    namespace: tunnelgate-system
  # Each Gateway gets a tunnel named <prefix>.<namespace>.<name>. Give each cluster its own prefix.
  provision:
    namePrefix: demo
  # Each hostname gets a CNAME. Leave this out if external-dns makes your records.
  dns:
    enabled: true
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: cloudflare
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef:
    group: tunnelgate.dev
    kind: GatewayClassConfig
    name: cloudflare
