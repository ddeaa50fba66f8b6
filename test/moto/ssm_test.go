//go:build moto

package moto_test

import (
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

var ssmCases = []sweepCase{
	{name: "missing parameter", aws: notFound("ParameterNotFound"), call: func(a *account) error {
		return errOf(a.ssm.DeleteParameter(a.ctx, &ssm.DeleteParameterInput{Name: a.name}))
	}},
	{name: "missing parameter, read", aws: unknown("ParameterNotFound"), call: func(a *account) error {
		return errOf(a.ssm.GetParameter(a.ctx, &ssm.GetParameterInput{Name: a.name}))
	}},
	{name: "missing document", aws: notFound("InvalidDocument"), call: func(a *account) error {
		return errOf(a.ssm.DeleteDocument(a.ctx, &ssm.DeleteDocumentInput{Name: a.name}))
	}},
	{name: "shared document", aws: inUse("InvalidDocumentOperation"), call: func(a *account) error {
		const content = `{"schemaVersion":"2.2","mainSteps":[{"action":"aws:runShellScript","name":"a","inputs":{"runCommand":["true"]}}]}`
		must(a.ssm.CreateDocument(a.ctx, &ssm.CreateDocumentInput{Name: a.name, Content: new(content), DocumentType: types.DocumentTypeCommand}))
		must(a.ssm.ModifyDocumentPermission(a.ctx, &ssm.ModifyDocumentPermissionInput{
			Name: a.name, PermissionType: types.DocumentPermissionTypeShare, AccountIdsToAdd: []string{"210987654321"},
		}))
		return errOf(a.ssm.DeleteDocument(a.ctx, &ssm.DeleteDocumentInput{Name: a.name}))
	}},
}
