apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - install.yaml

# The proxy runs the daemon's image. An overlay's `images:` reaches it through an annotation of the pod.
configurations:
  - image-fields.yaml
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: tunnelgate, namespace: tunnelgate-system}
      spec:
        template:
          metadata:
            annotations: {tunnelgate.dev/image: ""}
          spec:
            containers:
              - name: tunnelgate
                env:
                  - name: OWN_IMAGE
                    valueFrom: {fieldRef: {fieldPath: "metadata.annotations['tunnelgate.dev/image']"}}
                  - name: CF_PROXY_IMAGE
                    value: $(OWN_IMAGE)
replacements:
  - source: {kind: Deployment, name: tunnelgate, fieldPath: spec.template.spec.containers.0.image}
    targets:
      - select: {kind: Deployment, name: tunnelgate}
        fieldPaths: ["spec.template.metadata.annotations.[tunnelgate.dev/image]"]
