//go:build moto

package moto_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/vpcendpoint"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/leftover"
)

// endpointRegion is not the sweep's, so that all of it can be listed.
const endpointRegion = "eu-west-1"

func TestVPCEndpointLeavesNothing(t *testing.T) {
	scheme := runtime.NewScheme()
	testenv.Must(t, corev1.AddToScheme(scheme))
	testenv.Must(t, infrav1.AddToScheme(scheme))

	for name, c := range map[string]struct {
		hostname, listed string
		// meddle runs while the controller is stopped, between provisioning and deletion.
		meddle func(*account, *infrav1.VPCEndpoint)
	}{
		"plain name": {hostname: "a.example.com", listed: "a.example.com."},
		// moto lists a name as it was written, where AWS escapes it and lowers its case.
		"wildcard in capitals": {hostname: "*.Apps.example.com.", listed: `\052.apps.example.com.`},
		"endpoint already deleted": {hostname: "a.example.com", listed: "a.example.com.", meddle: func(a *account, e *infrav1.VPCEndpoint) {
			must(a.ec2.DeleteVpcEndpoints(a.ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{e.Status.EndpointID}}))
		}},
		"record rewritten": {hostname: "a.example.com", listed: "a.example.com.", meddle: func(a *account, e *infrav1.VPCEndpoint) {
			must(a.changeRecord(&e.Spec.HostedZoneID, types.ChangeActionUpsert, e.Spec.Hostname, "other.example.com"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			defer failOnSetUp(t)
			a, k := newAccount(t, endpointRegion), server.Get(t).Kube(t, scheme)
			vpc, zone := a.vpc(), a.hostedZone(nil)
			// Once the controller's own record is gone, its listing starts at this one.
			must(a.changeRecord(zone, types.ChangeActionCreate, "z.example.com", "other.example.com"))
			before := a.inventory(zone)

			secret := &corev1.Secret{ObjectMeta: k.Meta("keys"), StringData: map[string]string{
				"accessKeyID": staticKey, "secretAccessKey": staticKey, "region": endpointRegion,
			}}
			e := &infrav1.VPCEndpoint{ObjectMeta: k.Meta("a"), Spec: infrav1.VPCEndpointSpec{
				CredentialsSecret: secret.Name, VPCID: *vpc, ServiceName: "com.amazonaws." + endpointRegion + ".sqs",
				HostedZoneID: *zone, Hostname: c.hostname,
			}}
			k.Add(secret, e)
			stop := k.Manage((&vpcendpoint.Reconciler{Endpoint: motoURL}).SetupWithManager)
			testenv.Eventually(t, "an endpoint's ID", true, func() bool { return testenv.Live(k, e).Status.EndpointID != "" })
			stop()
			e = testenv.Live(k, e)
			provisioned := slices.Concat(before, []string{"endpoint " + e.Status.EndpointID, "group " + e.Namespace + "/a", "record CNAME " + c.listed})
			slices.Sort(provisioned)
			testenv.Equal(t, "the account after provisioning", provisioned, a.inventory(zone))

			if c.meddle != nil {
				c.meddle(a, e)
			}
			k.Remove(e)
			k.Manage((&vpcendpoint.Reconciler{Endpoint: motoURL}).SetupWithManager)
			k.AwaitGone(e)
			testenv.Equal(t, "the account after deletion", before, a.inventory(zone))
		})
	}
}

func TestVPCEndpointThatIsLeftOver(t *testing.T) {
	defer failOnSetUp(t)
	scheme := runtime.NewScheme()
	testenv.Must(t, errors.Join(corev1.AddToScheme(scheme), infrav1.AddToScheme(scheme)))
	a := newAccount(t, "eu-west-2")
	vpc, zone := a.vpc(), a.hostedZone(nil)
	provision := func(k *testenv.Kube, names ...string) (endpoints []*infrav1.VPCEndpoint) {
		k.Add(&corev1.Secret{ObjectMeta: k.Meta("keys"), StringData: map[string]string{"accessKeyID": staticKey, "secretAccessKey": staticKey, "region": "eu-west-2"}})
		defer k.Manage((&vpcendpoint.Reconciler{Endpoint: motoURL, Installation: k.Namespace}).SetupWithManager)()
		for _, name := range names {
			e := &infrav1.VPCEndpoint{ObjectMeta: k.Meta(name), Spec: infrav1.VPCEndpointSpec{
				CredentialsSecret: "keys", VPCID: *vpc, ServiceName: "com.amazonaws.eu-west-2.sqs", HostedZoneID: *zone, Hostname: name + ".example.com",
			}}
			k.Add(e)
			testenv.Eventually(t, "an endpoint's ID", true, func() bool { return testenv.Live(k, e).Status.EndpointID != "" })
			endpoints = append(endpoints, testenv.Live(k, e))
		}
		return endpoints
	}
	k := server.Get(t).Kube(t, scheme)
	stripped := provision(k, "stripped", "living")[0]
	provision(server.Get(t).Kube(t, scheme), "of-another-installation")
	k.Merge(stripped, `{"metadata":{"finalizers":null}}`)
	k.Remove(stripped)

	r := &vpcendpoint.Reconciler{Endpoint: motoURL, Installation: k.Namespace, APIReader: k.Client}
	cfg := r.Leftovers(client.ObjectKey{Namespace: k.Namespace, Name: "keys"})
	cfg.Client, cfg.Namespace, cfg.CreateWindow = k.Client, k.Namespace, time.Millisecond
	scanner := must(leftover.New(cfg))
	want := leftover.Finding{Resource: leftover.Resource{ID: stripped.Status.EndpointID, Token: string(stripped.UID)}}
	testenv.Equal(t, "the findings", []leftover.Finding{want}, must(scanner.Scan(t.Context())))

	must(a.ec2.DeleteVpcEndpoints(a.ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{want.ID}}))
	testenv.Equal(t, "the findings once it is deleted by hand", nil, must(scanner.Scan(t.Context())))
}

// inventory lists the region's endpoints and security groups and a zone's records, sorted.
func (a *account) inventory(zone *string) (all []string) {
	for _, endpoint := range must(a.ec2.DescribeVpcEndpoints(a.ctx, &ec2.DescribeVpcEndpointsInput{})).VpcEndpoints {
		if endpoint.State != "deleted" { // The SDK's constant has a capital, and the answer has none.
			all = append(all, "endpoint "+*endpoint.VpcEndpointId)
		}
	}
	for _, group := range must(a.ec2.DescribeSecurityGroups(a.ctx, &ec2.DescribeSecurityGroupsInput{})).SecurityGroups {
		all = append(all, "group "+*group.GroupName)
	}
	for _, record := range must(a.route53.ListResourceRecordSets(a.ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: zone})).ResourceRecordSets {
		all = append(all, "record "+string(record.Type)+" "+*record.Name)
	}
	slices.Sort(all)
	return all
}
