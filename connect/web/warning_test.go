package web_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/connect/web"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func collectInto(warnings *[]string) web.Option {
	return web.OnWarning(func(text string) { *warnings = append(*warnings, text) })
}

func TestAFirstPageThatTellsOfMoreWarns(t *testing.T) {
	for rest, want := range map[string]string{
		`"next": "/2"`:                                `"next"`,
		`"nextPageToken": "abc"`:                      `"nextPageToken"`,
		`"@odata.nextLink": "/2"`:                     `"@odata.nextLink"`,
		`"has_more": true`:                            `"has_more"`,
		`"_links": {"next": {"href": "/2"}}`:          `"_links.next"`,
		`"meta": {"paging": {"next_cursor": 7}}`:      `"meta.paging.next_cursor"`,
		`"links": [{"rel": "next", "href": "/2"}]`:    `"links"`,
		`"page": 1, "total_pages": 3`:                 `"total_pages"`,
		`"page": 3, "total_pages": 3`:                 "",
		`"next": null, "next_cursor": "", "page": 1`:  "",
		`"has_more": false, "cursor": "abc"`:          "",
		`"_links": {"next": {"href": null}}`:          "",
		`"next_billing": "May", "m": [{"next": "a"}]`: "",
	} {
		var warnings []string
		url := withPassword(answering(t, `{"l": [1], `+rest+`}`, ""))
		wantItems(t, []int{1}, url, web.ItemsAt("l"), collectInto(&warnings))
		wantItems(t, []int{1}, url, web.ItemsAt("l"), collectInto(&warnings), web.Cursor("c", "absent"))
		got := strings.Join(warnings, "\n")
		if len(warnings) != min(len(want), 1) || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %q", rest, warnings)
		}
	}
}

func TestPagesThatAreFollowedDoNotWarn(t *testing.T) {
	var warnings []string
	wantItems(t, numbers(0, total), serve(t, paged)+"?key=hunter2", web.ItemsAt("result", "items"), collectInto(&warnings))
	if warnings != nil {
		t.Errorf("got %q", warnings)
	}
}

func TestTheSinkAndRedirects(t *testing.T) {
	var warnings, got []string
	url, received := receiver(t, 301, 200, 303, 200, 302, 200, 302, 200)
	_, err := stream.FromSlice([]int{1, 2, 3, 4}).To(web.Sink[int](nil, url, collectInto(&warnings))).Run(t.Context())
	check.OK(t, err)
	for _, r := range received() {
		got = append(got, r.method+r.body)
	}
	want := []string{"POST1", "POST1", "POST2", "GET", "POST3", "GET", "POST4", "GET"}
	if !slices.Equal(got, want) || len(warnings) != 1 || !strings.Contains(warnings[0], "(302) to "+url+"/moved") {
		t.Errorf("got %q and the warnings %q", got, warnings)
	}
}

func TestAConflictWithOurOwnRepeatIsRetried(t *testing.T) {
	url, received := receiver(t, http.StatusGatewayTimeout, http.StatusConflict)
	_, err := stream.FromSlice([]int{1}).To(web.Sink[int](nil, url, thrice)).Run(t.Context())
	if got := received(); err != nil || len(got) != 3 || got[2] != got[0] {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAConflictWithARequestOfAnEarlierRunIsRetried(t *testing.T) {
	url, received := receiver(t, http.StatusBadRequest, http.StatusConflict)
	checkpoints := stream.Checkpoint(stream.Dir(t.TempDir()))
	job := stream.FromSlice([]int{1}).To(web.Sink[int](nil, url, thrice))
	_, err := job.Run(t.Context(), checkpoints)
	wantError(t, err, "400")
	_, err = job.Run(t.Context(), checkpoints)
	if got := received(); err != nil || len(got) != 3 || got[2] != got[0] {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTextArrivesAsItWasMeantOrNotAtAll(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json; charset="+r.FormValue("charset"))
		fmt.Fprint(w, "[\"M\xfcller\"]")
	})
	got, err := stream.From(web.Pages[string](nil, url+"?charset=latin1")).Collect(t.Context())
	if err != nil || !slices.Equal(got, []string{"Müller"}) {
		t.Errorf("got %q, %v", got, err)
	}
	_, err = stream.From(web.Pages[string](nil, url+"?charset=utf-8")).Collect(t.Context())
	wantError(t, err, "not UTF-8")
}
