package s3

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"github.com/millrace/millrace/internal/data/storage"
)

// roleTimeout bounds the wait on a machine that has no role, where nothing may answer.
const roleTimeout = 5 * time.Second

func profileName() string { return cmp.Or(os.Getenv("AWS_PROFILE"), "default") }

// profileSetting returns a setting of the profile in AWS's config file, or "".
func profileSetting(name string) string {
	home, _ := os.UserHomeDir() // without one there is no file
	file, err := ini.Load(cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config")))
	if err != nil {
		return ""
	}
	value := file.Section("profile " + profileName()).Key(name).String()
	if value == "" && profileName() == "default" {
		return file.Section("default").Key(name).String()
	}
	return value
}

func (c Config) endpoint() string {
	return cmp.Or(c.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profileSetting("endpoint_url"),
		"s3.amazonaws.com")
}

// region returns "" if the store is to be asked.
func (c Config) region() string {
	return cmp.Or(c.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profileSetting("region"))
}

func (c Config) credentials() (*credentials.Credentials, error) {
	switch {
	case c.AccessKey != "":
		return credentials.NewStaticV4(c.AccessKey, c.SecretKey, ""), nil
	case c.Credentials == Anonymous:
		return credentials.NewStatic("", "", "", credentials.SignatureAnonymous), nil
	case c.Credentials == Instance:
		return c.instanceCredentials()
	}
	id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	switch {
	case id != "" && secret != "":
		return credentials.NewStaticV4(id, secret, os.Getenv("AWS_SESSION_TOKEN")), nil
	case id != "" || secret != "":
		return nil, c.refusef("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set", "set both, or neither")
	case profileSetting("role_arn") != "":
		return nil, c.refusef(fmt.Sprintf("the AWS profile %q assumes a role, which Millrace cannot do", profileName()),
			`set its keys first, by eval "$(aws configure export-credentials --format env)"`)
	}
	return c.profileCredentials()
}

func (c Config) profileCredentials() (*credentials.Credentials, error) {
	found := credentials.NewFileAWSCredentials("", profileName())
	value, err := found.GetWithContext(&credentials.CredContext{Client: &http.Client{Transport: storage.Transport}})
	if err == nil && value.AccessKeyID != "" {
		return found, nil
	}
	cause := fmt.Sprintf("there are no credentials for S3 in AWS's variables, nor in the profile %q of its files",
		profileName())
	// Other errors may quote a line of the files, and so a key.
	if err != nil && profileSetting("sso_role_name") != "" {
		cause += ", whose single sign-on may need aws sso login"
	}
	return nil, c.refusef(cause, "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, give %s and %s, "+
		"or set %s to %s for the machine's role or to %s for a public bucket",
		accessKey, secretKey, credentialsKey, Instance, Anonymous)
}

// roleVariables are those by which a container or a pod is told where its role is.
var roleVariables = []string{
	"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
}

func (c Config) instanceCredentials() (*credentials.Credentials, error) {
	role := &credentials.IAM{Client: &http.Client{Timeout: roleTimeout, Transport: &http.Transport{DisableKeepAlives: true}}}
	if os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "" { // the one case that leaves the machine, and so may need a proxy
		role.Client.Transport, role.Endpoint = storage.Transport, os.Getenv("AWS_ENDPOINT_URL_STS")
	}
	if !slices.ContainsFunc(roleVariables, func(name string) bool { return os.Getenv(name) != "" }) {
		if os.Getenv("AWS_EC2_METADATA_DISABLED") == "true" {
			return nil, c.refusef("AWS_EC2_METADATA_DISABLED forbids asking for the machine's role",
				"unset it, or give %s and %s", accessKey, secretKey)
		}
		role.Endpoint = os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT")
	}
	found := credentials.New(role)
	if _, err := found.GetWithContext(nil); err != nil {
		return nil, c.Wording.Errorf(0, fmt.Sprintf("the machine gave no credentials for its role (%v)", err),
			"attach a role to it, or give %s and %s in place of %s", accessKey, secretKey, credentialsKey)
	}
	return found, nil
}
