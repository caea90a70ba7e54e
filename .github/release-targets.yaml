# The columns of a release's matrix that are not plain releases.
targets:
  - { name: kind-1.33-to-1.34, distribution: kind, version: '1.34', upgradeFrom: '1.33' }
  - { name: kind-1.34-kubelet-1.31, distribution: kind, version: '1.34', kubeletVersion: '1.31' }
  - { name: k3s-1.33-to-1.34, distribution: k3s, version: '1.34', upgradeFrom: '1.33' }
  - { name: nomad-1.9-to-1.11, distribution: nomad, version: '1.11', upgradeFrom: '1.9' }
