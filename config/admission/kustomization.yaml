# Optional policies for Kubernetes 1.30 or later. Install them with: kubectl apply -k config/admission
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - protect-objects.yaml
  - protect-crds.yaml
  - warn-on-finalizer-removal.yaml
