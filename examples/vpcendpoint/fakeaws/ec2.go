package fakeaws

import (
	"net/http"

	"github.com/safedelete/safedelete/examples/memcloud"
)

func serveEC2(api *memcloud.Client, r *http.Request) (string, error) {
	ctx, action, group := r.Context(), r.FormValue("Action"), r.FormValue("GroupId")
	var (
		body  string
		found memcloud.Resource
		err   error
	)
	switch action {
	case "CreateSecurityGroup":
		found, err = api.Create(ctx, memcloud.Resource{Kind: "group", Name: r.FormValue("GroupName")})
		body = element("groupId", found.ID)
	case "DescribeSecurityGroups":
		if found, err = api.Find(ctx, "group", r.FormValue("Filter.1.Value.1")); err == nil {
			body = "<securityGroupInfo><item>" + element("groupId", found.ID) + "<ipPermissions>" + found.Tag + "</ipPermissions></item></securityGroupInfo>"
		}
		err = memcloud.Classifier.IgnoreNotFound(err)
	case "AuthorizeSecurityGroupIngress":
		err = api.SetTag(ctx, "group", group, "<item>"+element("ipProtocol", r.FormValue("IpProtocol"))+"</item>")
	case "RevokeSecurityGroupIngress":
		err = api.SetTag(ctx, "group", group, "")
	case "DeleteSecurityGroup":
		err = api.Delete(ctx, "group", group)
	case "CreateVpcEndpoint":
		found, err = api.Create(ctx, memcloud.Resource{
			Kind: "endpoint", Name: r.FormValue("TagSpecification.1.Tag.1.Value"), Needs: r.FormValue("SecurityGroupId.1"),
		})
		body = "<vpcEndpoint>" + endpoint(found) + "</vpcEndpoint>"
	case "DescribeVpcEndpoints":
		if found, err = api.Find(ctx, "endpoint", r.FormValue("Filter.1.Value.1")); err == nil {
			body = "<vpcEndpointSet><item>" + endpoint(found) + "</item></vpcEndpointSet>"
		}
		err = memcloud.Classifier.IgnoreNotFound(err)
	case "DeleteVpcEndpoints":
		// What is wrong with one endpoint comes inside a 200. An outage or a throttle does not.
		id := r.FormValue("VpcEndpointId.1")
		if err = api.Delete(ctx, "endpoint", id); err != nil {
			if failure := awsError(err, "InvalidVpcEndpoint.NotFound"); failure.Status == http.StatusBadRequest {
				body, err = "<unsuccessful><item>"+element("resourceId", id)+"<error>"+element("code", failure.Code)+"</error></item></unsuccessful>", nil
			}
		}
	default:
		err = &Error{Status: http.StatusBadRequest, Code: "InvalidAction"}
	}
	if err != nil {
		return "", awsError(err, "InvalidGroup.NotFound")
	}
	return "<" + action + "Response>" + body + "</" + action + "Response>", nil
}

func endpoint(r memcloud.Resource) string {
	state := "available"
	if r.Deleting {
		state = "deleting"
	}
	return element("vpcEndpointId", r.ID) + element("state", state) +
		"<dnsEntrySet><item>" + element("dnsName", r.ID+".example.com") + "</item></dnsEntrySet>"
}
