image:
  # The image that you built and pushed.
  repository: tunnelgate
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
# The proxy runs the same image, so each connector namespace needs these Secrets too.
imagePullSecrets: []

# The Cloudflare API token. The chart puts it in a Secret that outlives the release, and names that in the class.
# Helm stores it with the release too, so prefer class.config.cloudflareCredentialsSecretRef where values are kept in git.
apiToken: ""

class:
  # The name of both the GatewayClass and its GatewayClassConfig.
  name: cloudflare
  # The GatewayClassConfig's spec, as it is: see `kubectl explain gatewayclassconfig.spec`.
  # While this is empty the chart makes no class, and you bring your own.
  config: {}
  #   cloudflareCredentialsSecretRef:
  #     name: cloudflare     # an existing Secret, with the key api-token
  #   provision:
  #     namePrefix: prod     # a tunnel for each Gateway; or tunnelID, to use one that exists
  #   dns:
  #     enabled: true
  #   access:
  #     enabled: true        # lets AccessPolicies make Access applications
  #   proxy:
  #     mode: Auto           # or Never, for cloudflared's own rules

# A Gateway of that class, in the release's namespace.
gateway:
  enabled: false
  name: edge
  # Cloudflare holds the certificate, so there is no `tls`. Narrow `allowedRoutes` to choose who may publish.
  listeners:
    - name: https
      protocol: HTTPS
      port: 443
      allowedRoutes:
        namespaces:
          from: All

# An IngressClass whose Ingresses attach to a Gateway.
ingressClass:
  enabled: false
  name: cloudflare
  # Also serve the Ingresses that name no class. That makes all of them public.
  default: false
  # gateway.name in the release's namespace by default.
  gatewayName: ""
  gatewayNamespace: ""

# Publishes Services that have the annotation httproute.controller/expose. The daemon then gets the right to
# patch Services, and to write HTTPRoutes and ReferenceGrants, in every namespace.
exposeServices:
  enabled: false
  # The Gateway that they attach to: gateway.name in the release's namespace by default.
  gatewayName: ""
  gatewayNamespace: ""
  # One listener of it. All by default.
  sectionName: ""

# Existing namespaces where the daemon may run cloudflared, besides the release's and
# class.config.cloudflared.namespace. It may write Secrets, Deployments, PodDisruptionBudgets, ServiceAccounts,
# Roles and RoleBindings there.
connectorNamespaces: []

# The daemon serves the GatewayClasses with this controllerName. Two releases in one cluster need two names.
controllerName: tunnelgate.dev/controller

# Further settings (`tunnelgate --help`), in the form of a container's `env`.
env: []
# - name: CF_LOG_LEVEL
#   value: debug

crds:
  # Keeps tunnelgate's CRDs at the chart's version. Where something else does, turn it off and pass --skip-crds.
  upgrade: true

# One replica leads, and the others stand by.
replicas: 2
# The request suits 2,300 routes, and the limit a full tunnel. docs/performance.md has the sizing.
resources:
  requests:
    cpu: 10m
    memory: 48Mi
  limits:
    memory: 256Mi
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

# These two need the Prometheus Operator's CRDs. Give them the labels that your Prometheus selects.
serviceMonitor:
  # Also adds a PodMonitor, for cloudflared and the proxy.
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# Limits the traffic of the daemon's pods. It does not select the connectors.
networkPolicy:
  enabled: false
  # The NetworkPolicy peers that may scrape /metrics. Anyone by default.
  metricsFrom: []
  # The TCP ports of Cloudflare's API and of the Kubernetes API server, behind its Service. DNS is always allowed.
  egressPorts: [443, 6443]
