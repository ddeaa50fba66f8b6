package fakeaws

import (
	"encoding/xml"
	"net/http"
	"strings"

	"github.com/safedelete/safedelete/examples/memcloud"
)

func serveRoute53(api *memcloud.Client, r *http.Request) (string, error) {
	if r.Method == http.MethodGet {
		var set string
		found, err := api.Find(r.Context(), "record", strings.TrimSuffix(r.FormValue("name"), "."))
		if err == nil {
			set = "<ResourceRecordSet>" + element("Name", found.Name+".") + element("Type", "CNAME") +
				"<ResourceRecords><ResourceRecord>" + element("Value", found.Tag) + "</ResourceRecord></ResourceRecords></ResourceRecordSet>"
		}
		return "<ListResourceRecordSetsResponse><ResourceRecordSets>" + set + "</ResourceRecordSets></ListResourceRecordSetsResponse>",
			memcloud.Classifier.IgnoreNotFound(err)
	}

	var change struct {
		Action string `xml:"ChangeBatch>Changes>Change>Action"`
		Name   string `xml:"ChangeBatch>Changes>Change>ResourceRecordSet>Name"`
		Value  string `xml:"ChangeBatch>Changes>Change>ResourceRecordSet>ResourceRecords>ResourceRecord>Value"`
	}
	if err := xml.NewDecoder(r.Body).Decode(&change); err != nil {
		return "", err
	}
	name := strings.TrimSuffix(change.Name, ".")
	found, err := api.Find(r.Context(), "record", name)
	switch {
	case err == nil && change.Action == "DELETE":
		err = api.Delete(r.Context(), "record", found.ID)
	case err == nil:
		err = api.SetTag(r.Context(), "record", found.ID, change.Value)
	case memcloud.Classifier.IsNotFound(err) && change.Action != "DELETE":
		_, err = api.Create(r.Context(), memcloud.Resource{Kind: "record", Name: name, Tag: change.Value})
	}
	if err != nil {
		return "", awsError(err, "InvalidChangeBatch")
	}
	return "<ChangeResourceRecordSetsResponse></ChangeResourceRecordSetsResponse>", nil
}
