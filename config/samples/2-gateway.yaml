# A Gateway is a tunnel, with the cloudflared pods that connect it.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: edge
  namespace: sample
spec:
  gatewayClassName: sample
  listeners:
    # Cloudflare holds the certificate, so there is no `tls` here.
    - name: https
      protocol: HTTPS
      port: 443
      allowedRoutes:
        namespaces:
          from: All
