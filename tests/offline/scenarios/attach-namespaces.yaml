# allowedRoutes admits the same namespace by default, all of them, or those that a selector picks.
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec: {controllerName: tunnelgate.dev/controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: cf
  listeners:
    - {name: same, protocol: HTTP, port: 80, hostname: same.example.com}
    - {name: all, protocol: HTTP, port: 80, hostname: all.example.com, allowedRoutes: {namespaces: {from: All}}}
    - name: red
      protocol: HTTP
      port: 80
      hostname: red.example.com
      allowedRoutes:
        namespaces: {from: Selector, selector: {matchExpressions: [{key: team, operator: In, values: [red]}]}}
--- {apiVersion: v1, kind: Namespace, metadata: {name: red, labels: {team: red}}}
--- {apiVersion: v1, kind: Namespace, metadata: {name: blue, labels: {team: blue}}}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: red}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: blue}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: red}
spec:
  parentRefs: [{name: edge, namespace: default}]
  rules: [{matches: [{path: {value: /red}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: blue}
spec:
  parentRefs: [{name: edge, namespace: default}]
  rules: [{matches: [{path: {value: /blue}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: refused, namespace: blue}
spec:
  parentRefs: [{name: edge, namespace: default, sectionName: red}]
  rules: [{backendRefs: [{name: web, port: 80}]}]
