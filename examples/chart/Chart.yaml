apiVersion: v2
name: routefeed
description: routefeed as a controller for Gateways and Ingresses, or in place of ingress-nginx
version: 0.1.0
appVersion: dev
kubeVersion: ">=1.26.0-0"
