package s3

import (
	"context"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store/bucket"
)

// versionTable has a row for each version of a Lance table, by its root's key and its number.
type versionTable struct {
	*dynamodb.Client
	name *string
}

var _ bucket.VersionClient = (*client)(nil)

func newVersionTable(name string, s *bucket.Settings, like sdk.Options) (*versionTable, error) {
	options := dynamodb.Options{Region: like.Region, Credentials: like.Credentials, HTTPClient: like.HTTPClient, Retryer: aws.NopRetryer{}}
	if text := s.Text("dynamodb_endpoint"); text != "" {
		endpoint, err := s.Endpoint("dynamodb_endpoint", text)
		if err != nil {
			return nil, err
		}
		options.BaseEndpoint = &endpoint
	}
	return &versionTable{dynamodb.New(options), &name}, nil
}

type item = map[string]types.AttributeValue

func text(value string) types.AttributeValue { return &types.AttributeValueMemberS{Value: value} }

func number(value uint64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatUint(value, 10)}
}

func (c *client) FindVersion(ctx context.Context, root string, version uint64) (uint64, string, error) {
	query := &dynamodb.QueryInput{
		TableName: c.versions.name, ConsistentRead: new(true), ScanIndexForward: new(false), Limit: new(int32(1)),
		KeyConditionExpression: new("base_uri = :root"), ExpressionAttributeValues: item{":root": text(root)},
	}
	if version != 0 {
		*query.KeyConditionExpression += " AND version = :version"
		query.ExpressionAttributeValues[":version"] = number(version)
	}
	out, err := c.versions.Query(ctx, query)
	if err != nil || len(out.Items) == 0 {
		return 0, "", err
	}
	found, isNumber := out.Items[0]["version"].(*types.AttributeValueMemberN)
	key, isText := out.Items[0]["path"].(*types.AttributeValueMemberS)
	if !isNumber || !isText {
		return 0, "", errs.New(errs.Corrupt, "a row of the DynamoDB table %s lacks a version or a path", *c.versions.name)
	}
	version, err = strconv.ParseUint(found.Value, 10, 64)
	return version, key.Value, err
}

func (c *client) PutVersion(ctx context.Context, root string, version uint64, key string, size int64, onlyIfAbsent bool) error {
	put := &dynamodb.PutItemInput{TableName: c.versions.name, Item: item{
		"base_uri": text(root), "version": number(version), "path": text(key), "size": number(uint64(size)), "committer": text("lancecompact"),
	}}
	if onlyIfAbsent {
		put.ConditionExpression = new("attribute_not_exists(base_uri)")
	}
	_, err := c.versions.PutItem(ctx, put)
	return err
}
