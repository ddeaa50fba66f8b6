package vpcendpoint

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
)

// findRecord returns nil if there is none.
func (a *account) findRecord(ctx context.Context) (*types.ResourceRecordSet, error) {
	name := canonicalName(a.spec.Hostname)
	out, err := a.dns.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{
		HostedZoneId: &a.spec.HostedZoneID, StartRecordName: &name, StartRecordType: types.RRTypeCname, MaxItems: aws.Int32(1),
	})
	if err != nil {
		return nil, err
	}
	// The list starts at the name, and goes on to the next record if there is no such one.
	for _, record := range out.ResourceRecordSets {
		if record.Type == types.RRTypeCname && sameName(aws.ToString(record.Name), name) {
			return &record, nil
		}
	}
	return nil, nil
}

// refusesHostname reports whether to escape the hostname would name a record that
// nobody meant: "ä" is written in Punycode, not as its bytes.
func (a *account) refusesHostname() bool { return strings.ContainsFunc(a.spec.Hostname, needsEscape) }

func (a *account) ensureRecord(ctx context.Context, target *string) error {
	if a.refusesHostname() {
		return errclass.Mark(fmt.Errorf("hostname %q has a character that needs an octal code or Punycode", a.spec.Hostname), errclass.Invalid)
	}
	record, err := a.findRecord(ctx)
	if err != nil || record != nil && len(record.ResourceRecords) == 1 && sameName(aws.ToString(record.ResourceRecords[0].Value), aws.ToString(target)) {
		return err
	}
	return a.change(ctx, types.ChangeActionUpsert, &types.ResourceRecordSet{
		Name: aws.String(canonicalName(a.spec.Hostname)), Type: types.RRTypeCname, TTL: aws.Int64(300),
		ResourceRecords: []types.ResourceRecord{{Value: target}},
	})
}

// deleteRecord lists first, since Route 53 has one code for "no such record" and "its values differ".
func (a *account) deleteRecord(ctx context.Context) error {
	if a.refusesHostname() {
		return errNotListed // It was never created.
	}
	record, err := a.findRecord(ctx)
	if record == nil && err == nil {
		return errNotListed
	}
	if record != nil {
		err = a.change(ctx, types.ChangeActionDelete, record)
	}
	return cloud.GoneIf(cloud.AWS, err, "NoSuchHostedZone")
}

func (a *account) change(ctx context.Context, action types.ChangeAction, record *types.ResourceRecordSet) error {
	_, err := a.dns.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &a.spec.HostedZoneID,
		ChangeBatch:  &types.ChangeBatch{Changes: []types.Change{{Action: action, ResourceRecordSet: record}}},
	})
	return err
}
