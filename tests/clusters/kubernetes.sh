#!/bin/bash
# A one-node Kubernetes. This is PID 1 of new network, PID, mount, cgroup and UTS namespaces, so the cluster has no
# route out, and ends with it. $1 is its folder, which holds its settings, and $2 the folder of its programs.
set -eu
cd "$1"
PATH=$2:$PATH
hostname node

# Private state folders, and private stand-ins for the machine-wide settings that the kubelet would change.
mount -t tmpfs none /run
for folder in /var/log /var/lib /opt; do
    mkdir -p "private$folder"
    mount --bind "private$folder" $folder
done
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1 vm/panic_on_oom=0 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" >"private/${setting//\//-}"
    mount --bind "private/${setting//\//-}" "/proc/sys/${setting%=*}"
done
grep -E '^[^ ]+ /sys/fs/cgroup[^ ]* cgroup2? ' /proc/mounts | while read -r _ place type options _; do
    umount -l "$place"
    mount -t "$type" -o "$options" none "$place"
done
mount --make-rshared /

ip link set lo up
ip link add cni0 type bridge
ip address add 10.77.0.1/24 dev cni0
ip link set cni0 up

etcd --data-dir etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 >etcd.log 2>&1 &
containerd --config containerd.toml >containerd.log 2>&1 &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 10.77.0.1 --advertise-address 10.77.0.1 \
    --tls-cert-file cert.pem --tls-private-key-file key.pem --token-auth-file tokens.csv --authorization-mode AlwaysAllow \
    --service-cluster-ip-range 10.78.0.0/24 --service-account-issuer https://10.77.0.1:6443 \
    --service-account-key-file key.pem --service-account-signing-key-file key.pem \
    --kubelet-preferred-address-types InternalIP >apiserver.log 2>&1 &
until kubectl --kubeconfig kubeconfig get --raw /readyz >/dev/null 2>&1; do sleep 0.3; done
kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 --root-ca-file cert.pem \
    --service-account-private-key-file key.pem >controller.log 2>&1 &
kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0 >scheduler.log 2>&1 &
kubelet --kubeconfig kubeconfig --config kubelet.json --node-ip 10.77.0.1 >kubelet.log 2>&1 &
coredns -conf Corefile >coredns.log 2>&1 &
wait
