# An application: two Services, and the routes that publish them. Use hostnames in one of your zones.
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: sample
spec:
  selector:
    app: web
  ports:
    - port: 80
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: sample
spec:
  selector:
    app: api
  ports:
    - port: 8080
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: web
  namespace: sample
spec:
  parentRefs:
    - name: edge
      namespace: sample
  hostnames:
    - shop.example.com
  rules:
    - backendRefs:
        - name: web
          port: 80
---
# Routes may share a hostname. The longer path wins, whatever their order.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: api
  namespace: sample
spec:
  parentRefs:
    - name: edge
      namespace: sample
  hostnames:
    - shop.example.com
  rules:
    - matches:
        - path:
            type: PathPrefix
            value: /api
      backendRefs:
        - name: api
          port: 8080
