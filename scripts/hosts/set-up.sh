#!/bin/sh
# Runs in the virtual machine's root while that is made. $1 is the user who runs seatrial.
set -eu

useradd --create-home --shell /bin/bash --groups docker --password '*' "$1"
for home in /root "/home/$1"; do
  mkdir -p "$home/.ssh"
  cp /key.pub "$home/.ssh/authorized_keys"
done
chown -R "$1:" "/home/$1"
rm /key.pub /set-up.sh

echo host >/etc/hostname
echo '127.0.0.1 localhost host' >/etc/hosts
# The machine has no way out, so no name is asked of anybody else.
rm -f /etc/resolv.conf
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
printf '[Match]\nName=en*\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\n' >/etc/systemd/network/50-qemu.network
printf '/dev/vda / ext4 defaults,discard 0 0\n/dev/vdb /mnt ext4 defaults 0 0\n' >/etc/fstab
echo loop >/etc/modules-load.d/loop.conf
systemctl enable systemd-networkd
# Each host starts only its own engine.
systemctl disable docker.service docker.socket containerd.service podman.socket podman.service podman-restart.service
systemctl mask apt-daily.timer apt-daily-upgrade.timer systemd-networkd-wait-online.service

# Root's Podman serves the group that Docker serves.
mkdir -p /etc/systemd/system/podman.socket.d /etc/systemd/system/user@.service.d /etc/tmpfiles.d
printf '[Socket]\nSocketGroup=docker\n' >/etc/systemd/system/podman.socket.d/group.conf
echo 'D! /run/podman 0750 root docker' >/etc/tmpfiles.d/podman.conf
# What kind asks for on a rootless engine.
printf '[Service]\nDelegate=yes\n' >/etc/systemd/system/user@.service.d/delegate.conf
