# How to reach Cloudflare, and what tunnelgate may make there. Every object of these samples is called `sample` or is in
# that namespace, so that applying them replaces nothing of yours. Create the token's Secret first:
#
#   kubectl create namespace sample
#   kubectl create secret generic cloudflare -n sample --from-literal api-token="$API_TOKEN"
#
# It needs Account / Cloudflare Tunnel / Edit, Zone / Zone / Read and Zone / DNS / Edit.
apiVersion: v1
kind: Namespace
metadata:
  name: sample
---
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata:
  name: sample
spec:
  # Add `accountId` unless the token can list exactly one account.
  cloudflareCredentialsSecretRef:
    name: cloudflare
    namespace: sample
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
  name: sample
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef:
    group: tunnelgate.dev
    kind: GatewayClassConfig
    name: sample
