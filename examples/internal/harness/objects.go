package harness

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/finalize"
)

// Cluster returns a Cluster named "cluster".
func Cluster(namespace string) *clusterv1.Cluster {
	return &clusterv1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "cluster"},
		Spec:       clusterv1.ClusterSpec{ControlPlaneEndpoint: clusterv1.APIEndpoint{Host: "cluster.example.com", Port: 6443}},
	}
}

// Credentials returns a Secret named "credentials".
func Credentials(namespace string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "credentials"},
		Data:       map[string][]byte{"project": []byte("blue"), "key": []byte("first")},
	}
}

// AddCloudCluster creates the infrastructure of [Cluster], and gives it the record that its own controller would.
func AddCloudCluster(ctx context.Context, c client.Client, live client.Reader, namespace string) error {
	infra := &infrav1.CloudCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "cluster", Labels: map[string]string{clusterv1.ClusterNameLabel: "cluster"}},
		Spec:       infrav1.CloudClusterSpec{CredentialsSecret: "credentials"},
	}
	guard, err := finalize.New(finalize.Config[*infrav1.CloudCluster]{
		Name: "infrastructure.example.com/cluster", Client: c, APIReader: live,
		Plan: func(context.Context, *infrav1.CloudCluster) ([]finalize.Step, error) { return nil, nil },
	})
	if err := errors.Join(err, c.Create(ctx, infra)); err != nil {
		return err
	}
	_, err = guard.Guard(ctx, infra).Result()
	return err
}

// Machines returns a Machine of [Cluster] and its CloudMachine. The caller
// sets the UID in the latter's owner reference.
func Machines(namespace, name string) (*clusterv1.Machine, *infrav1.CloudMachine) {
	owner := &clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: "cluster"}},
		Spec: clusterv1.MachineSpec{
			ClusterName:       "cluster",
			Bootstrap:         clusterv1.Bootstrap{DataSecretName: ptr.To("bootstrap")},
			InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: "CloudMachine", Name: name},
		},
	}
	m := &infrav1.CloudMachine{ObjectMeta: *owner.ObjectMeta.DeepCopy(), Spec: infrav1.CloudMachineSpec{CredentialsSecret: "credentials"}}
	m.OwnerReferences = []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: "Machine", Name: name}}
	return owner, m
}

// Pool returns a pool named "pool", with two IPs.
func Pool(namespace string) *infrav1.FloatingIPPool {
	return &infrav1.FloatingIPPool{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "pool"},
		Spec:       infrav1.FloatingIPPoolSpec{Addresses: []string{"192.0.2.1", "192.0.2.2"}},
	}
}

// Claim returns a claim of [Cluster] on [Pool].
func Claim(namespace, name string) *ipamv1.IPAddressClaim {
	return &ipamv1.IPAddressClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: ipamv1.IPAddressClaimSpec{
			ClusterName: "cluster",
			PoolRef:     ipamv1.IPPoolReference{APIGroup: infrav1.GroupVersion.Group, Kind: "FloatingIPPool", Name: "pool"},
		},
	}
}

// VPCEndpoint returns an endpoint, and the Secret of its own account. Both the
// account and its access key go by the endpoint's name.
func VPCEndpoint(namespace, name string) (*corev1.Secret, *infrav1.VPCEndpoint) {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
	secret := &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{
		"accessKeyID": []byte(name), "secretAccessKey": []byte("static"), "region": []byte("us-east-1"),
	}}
	return secret, &infrav1.VPCEndpoint{ObjectMeta: meta, Spec: infrav1.VPCEndpointSpec{
		CredentialsSecret: name, VPCID: "vpc-1", ServiceName: "service", HostedZoneID: "Z1", Hostname: name + ".example.com",
	}}
}
