images:
  - kind: Deployment
    path: spec/template/metadata/annotations/tunnelgate.dev\/image
