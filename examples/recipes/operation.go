package recipes

import (
	"context"
	"errors"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/retry"
)

// Databases is a cloud that shows a database only once the operation which creates it has ended.
type Databases interface {
	// StartCreate gives the token to both the operation and the database.
	StartCreate(ctx context.Context, token string) error
	IsCreating(ctx context.Context, token string) (bool, error)
	// Find and Delete return a NotFound if there is no such database.
	Find(ctx context.Context, token string) (id string, _ error)
	Delete(ctx context.Context, id string) error
}

// findDatabase asks about the operation first. In the other order, it could end between the two calls.
func findDatabase(ctx context.Context, api Databases, token string) (string, error) {
	if token == "" { // Nothing has been created yet.
		return "", errclass.Mark(errors.New("there is no database"), errclass.NotFound)
	}
	creating, err := api.IsCreating(ctx, token)
	if err != nil {
		return "", err
	}
	if creating {
		return "", retry.Wait(0, "the database is being created")
	}
	return api.Find(ctx, token)
}

// Database is for finalize.FindOrCreate.
func Database(api Databases) finalize.Resource[string] {
	return finalize.Resource[string]{
		Name: "database",
		Find: func(ctx context.Context, token string) (string, error) { return findDatabase(ctx, api, token) },
		Create: func(ctx context.Context, token string) (string, error) {
			if err := api.StartCreate(ctx, token); err != nil {
				return "", err
			}
			return "", retry.Wait(0, "the database is being created")
		},
	}
}

// DeleteDatabase is the step for the plan, which has the intent from finalize.IntentOf.
func DeleteDatabase(api Databases, intent finalize.Intent) finalize.Step {
	return finalize.Step{Name: "database", Delete: func(ctx context.Context) error {
		id, err := findDatabase(ctx, api, intent.Token)
		if err != nil {
			return err
		}
		return api.Delete(ctx, id)
	}}
}
