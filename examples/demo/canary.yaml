# A second version of the shop, for a tenth of the visitors and for everyone who asks for it.
apiVersion: v1
kind: Service
metadata:
  name: web-next
  namespace: sample
spec:
  ports:
    - port: 80
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: canary
  namespace: sample
spec:
  parentRefs:
    - name: edge
      namespace: sample
  hostnames:
    - www.example.com
  rules:
    - matches:
        - headers:
            - name: X-Canary
              value: always
      backendRefs:
        - name: web-next
          port: 80
    - backendRefs:
        - name: web
          port: 80
          weight: 90
        - name: web-next
          port: 80
          weight: 10
