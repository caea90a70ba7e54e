# The columns of a release's matrix that are not plain releases.
targets:
  - { name: kind-1.36-to-1.37, distribution: kind, version: '1.37', upgradeFrom: '1.36' }
  - { name: kind-1.37-kubelet-1.34, distribution: kind, version: '1.37', kubeletVersion: '1.34' }
  - { name: k3s-1.36-to-1.37, distribution: k3s, version: '1.37', upgradeFrom: '1.36' }
  - { name: nomad-2.0-to-2.1, distribution: nomad, version: '2.1', upgradeFrom: '2.0' }
