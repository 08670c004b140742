{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tunnelgate.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "tunnelgate.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  # Probes come from the pod's own node, which no policy shuts out.
  ingress:
    - ports:
        - port: metrics
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        # OpenShift's DNS pods
        - {port: 5353, protocol: UDP}
        - {port: 5353, protocol: TCP}
        {{- range .Values.networkPolicy.egressPorts }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
{{- end }}
