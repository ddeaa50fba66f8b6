//go:build moto

package moto_test

import (
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

var s3Cases = []sweepCase{
	{name: "missing bucket", aws: notFound("NoSuchBucket"), call: func(a *account) error {
		return errOf(a.s3.DeleteBucket(a.ctx, &s3.DeleteBucketInput{Bucket: a.name}))
	}},
	{name: "missing bucket, by HEAD", aws: notFound("NotFound"), call: func(a *account) error {
		return errOf(a.s3.HeadBucket(a.ctx, &s3.HeadBucketInput{Bucket: a.name}))
	}},
	{name: "missing object", aws: succeeds, call: func(a *account) error {
		return errOf(a.s3.DeleteObject(a.ctx, &s3.DeleteObjectInput{Bucket: a.bucket(), Key: a.name}))
	}},
	{name: "missing object, by GET", aws: unknown("NoSuchKey"), call: func(a *account) error {
		return errOf(a.s3.GetObject(a.ctx, &s3.GetObjectInput{Bucket: a.bucket(), Key: a.name}))
	}},
	{name: "missing object, by HEAD", aws: notFound("NotFound"), call: func(a *account) error {
		return errOf(a.s3.HeadObject(a.ctx, &s3.HeadObjectInput{Bucket: a.bucket(), Key: a.name}))
	}},
	{name: "missing upload", aws: notFound("NoSuchUpload"), call: func(a *account) error {
		return errOf(a.s3.AbortMultipartUpload(a.ctx, &s3.AbortMultipartUploadInput{Bucket: a.bucket(), Key: a.name, UploadId: a.name}))
	}},
	{name: "object of a missing bucket", aws: notFound("NoSuchBucket"), call: func(a *account) error {
		return errOf(a.s3.DeleteObject(a.ctx, &s3.DeleteObjectInput{Bucket: a.name, Key: a.name}))
	}},
	{name: "bucket with an object", aws: inUse("BucketNotEmpty"), call: func(a *account) error {
		must(a.s3.PutObject(a.ctx, &s3.PutObjectInput{Bucket: a.bucket(), Key: a.name}))
		return errOf(a.s3.DeleteBucket(a.ctx, &s3.DeleteBucketInput{Bucket: a.name}))
	}},
}

func (a *account) bucket() *string {
	must(a.s3.CreateBucket(a.ctx, &s3.CreateBucketInput{Bucket: a.name}))
	return a.name
}
