package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/baton/baton/bindings/internal/backend/anthropic"
	"github.com/baton/baton/bindings/internal/models"
)

// Bedrock's two hosts, by the first word of their names.
const mantle, runtime = "bedrock-mantle", "bedrock-runtime"

// A door is one API at one of those hosts.
type door struct{ host, path, api, version string }

var (
	mantleMessages  = door{mantle, "/anthropic", models.Anthropic, ""}
	mantleResponses = door{mantle, "/openai/v1", models.Responses, ""}
	mantleChat      = door{mantle, "/openai/v1", models.Chat, ""}
	// Models with open weights are under another path.
	openResponses = door{mantle, "/v1", models.Responses, ""}
	openChat      = door{mantle, "/v1", models.Chat, ""}

	invoke           = door{runtime, "", models.Anthropic, anthropic.Bedrock}
	converse         = door{runtime, "", models.Converse, ""}
	runtimeMessages  = door{runtime, "/anthropic", models.Anthropic, ""}
	runtimeResponses = door{runtime, "/openai/v1", models.Responses, ""}
	runtimeChat      = door{runtime, "/openai/v1", models.Chat, ""}
)

const (
	// profile matches the id of an inference profile, or an ARN. Only bedrock-runtime takes those.
	profile = `^(arn:|(global|us|us-gov|eu|apac|jp|au|ca|in)\.)`
	// versioned matches the ids from before Mantle.
	versioned = `(-v\d+|:\d+)$`
	// converseOnly matches the makers whose models have no other API.
	converseOnly = `\b(amazon|meta|cohere|ai21|writer)\.`
)

// doors has the first row that matches an id, with its likeliest door first.
var doors = []struct {
	ids   string
	doors []door
}{
	{profile + `.*claude`, []door{invoke, runtimeMessages}},
	{profile + `.*openai\.gpt-\d`, []door{runtimeResponses, runtimeChat, converse}},
	{`^arn:|` + profile + `.*(` + versioned + `|` + converseOnly + `)`, []door{converse, runtimeChat}},
	{profile, []door{runtimeChat, converse}},
	{`claude.*` + versioned, []door{invoke, mantleMessages}},
	{`claude`, []door{mantleMessages, invoke}},
	{`^openai\.gpt-\d`, []door{mantleResponses, runtimeResponses}},
	{versioned + `|` + converseOnly, []door{converse, openChat}},
	{`^openai\.gpt-oss-\d`, []door{openResponses, openChat, mantleResponses}},
	{`^(xai\.|google\.gemma-4)`, []door{mantleChat, openChat, runtimeChat}},
	{``, []door{openChat, mantleChat, converse}},
}

func doorsFor(id string) []door {
	at := 0
	for !regexp.MustCompile(doors[at].ids).MatchString(id) {
		at++
	}
	return doors[at].doors
}

func bedrock(ctx context.Context, s settings) (found []Route, err error) {
	account, err := AWS(ctx, s.env)
	if err != nil {
		return nil, err
	}
	key := cmp.Or(s.Key, s.first("AWS_BEARER_TOKEN_BEDROCK"))
	isBare := !regexp.MustCompile(profile).MatchString(s.ID)
	for _, d := range doorsFor(s.ID) {
		address := s.bedrockAddress(d.host, account)
		if address == "" && len(found) > 0 {
			continue
		}
		if address == "" || account.Region == "" && key == "" {
			return nil, errors.New("set AWS_REGION, such as us-east-1, in the environment or in .env")
		}
		route := Route{
			API: d.api, BaseURL: root(address) + d.path, ID: s.ID, Version: d.version, Regional: strings.Contains(address, mantle+"."),
			Sign: SignV4(account, signingName(d.host, address)), KeyHint: "check AWS_BEARER_TOKEN_BEDROCK or your AWS credentials (aws sso login)",
		}
		if key != "" {
			route.Sign = withHeader("Authorization", "Bearer "+key)
		}
		found = append(found, route)
		if d.host == runtime && isBare {
			found = append(found, throughGeographies(route, account.Region)...)
		}
	}
	if isBare {
		found[len(found)-1].Otherwise = "if it may answer from any region, try bedrock/global." + s.ID
	}
	return found, nil
}

// bedrockAddress returns the address of a host, or "" if that takes a region and none is set. Someone who has named a
// gateway gets no request sent round it, so its address stands for bedrock-runtime too.
func (s settings) bedrockAddress(host string, account aws.Config) string {
	given := s.first("AWS_BEDROCK_BASE_URL")
	if s.isClaude() {
		given = s.first("ANTHROPIC_BEDROCK_MANTLE_BASE_URL")
	}
	given = cmp.Or(s.BaseURL, given)
	if host == runtime {
		own := s.first("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL")
		if s.isClaude() {
			own = s.first("ANTHROPIC_BEDROCK_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME")
		}
		// One of Mantle's own addresses is no gateway.
		candidates := slices.DeleteFunc([]string{s.BaseURL, own, given}, func(address string) bool { return strings.Contains(address, mantle+".") })
		given = cmp.Or(candidates...)
	}
	switch {
	case given != "" || account.Region == "":
		return given
	case host == mantle:
		return "https://" + mantle + "." + account.Region + ".api.aws"
	case strings.HasPrefix(account.Region, "cn-"):
		return "https://" + runtime + "." + account.Region + ".amazonaws.com.cn"
	case strings.HasPrefix(account.Region, "eusc-"):
		return "https://" + runtime + "." + account.Region + ".amazonaws.eu"
	}
	return "https://" + runtime + "." + account.Region + ".amazonaws.com"
}

func signingName(host, address string) string {
	if host == runtime || strings.Contains(address, runtime) {
		return "bedrock"
	}
	return mantle
}

// geographies are the inference profiles that a region lies within, by the start of its name, the narrowest first.
var geographies = [][]string{
	{"us-gov-", "us-gov"}, {"us-", "us"}, {"ca-", "ca"}, {"eu-", "eu"},
	{"ap-northeast-1", "jp", "apac"}, {"ap-northeast-3", "jp", "apac"},
	{"ap-southeast-2", "au", "apac"}, {"ap-southeast-4", "au", "apac"}, {"ap-", "apac"}, {""},
}

// throughGeographies returns a route under each of those profiles. Most newer models have no other id at bedrock-runtime.
// A wider profile would send prompts abroad, so only the user may choose one.
func throughGeographies(route Route, region string) (found []Route) {
	at := slices.IndexFunc(geographies, func(row []string) bool { return strings.HasPrefix(region, row[0]) })
	for _, geography := range geographies[at][1:] {
		through := route
		through.ID = geography + "." + route.ID
		through.Notice = fmt.Sprintf("Bedrock has %s here only as %s, which may answer from another region of %s; write bedrock/%[2]s to go there at once",
			route.ID, through.ID, geography)
		found = append(found, through)
	}
	return found
}
