apiVersion: v2
name: tunnelgate
description: Publishes Kubernetes Gateway API routes and Ingresses through Cloudflare Tunnel, on stock cloudflared
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [gateway-api, cloudflare, tunnel]
annotations:
  artifacthub.io/license: Apache-2.0
