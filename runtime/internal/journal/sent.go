package journal

import (
	"slices"
	"unicode/utf8"

	"github.com/baton/baton/runtime/effect"
)

// maxRecentBytes bounds the text of the requests that later ones may be stored against.
const maxRecentBytes = 16 << 20

// A sentRequest is the latest request of one call. number counts the attempt's requests.
type sentRequest struct {
	call, number int
	text         string
}

// recentRequests are the latest requests of an attempt, the oldest first. Each turn repeats the conversation, so whole
// requests would make the journal quadratic: only the difference from an earlier one is stored.
type recentRequests struct {
	list         []sentRequest
	count, bytes int
}

// shorten turns a sent event into a delta. Its Follows only chooses the base, and is not stored.
func (r *recentRequests) shorten(event *effect.Event) {
	r.count++
	request := sentRequest{event.Call, r.count, event.Text}
	if base, ok := r.takeBase(event.Call, event.Follows); ok {
		prefix, suffix := sharedEnds(base.text, request.text)
		event.Delta = &effect.Delta{Back: request.number - base.number, Prefix: prefix, Suffix: suffix}
		event.Text = request.text[prefix : len(request.text)-suffix]
	}
	event.Follows = 0
	r.add(request)
}

// takeBase removes and returns the last request of a conversation. Without one, the last of all is returned and stays.
func (r *recentRequests) takeBase(call, followed int) (sentRequest, bool) {
	for _, id := range []int{call, followed} {
		if i := slices.IndexFunc(r.list, func(request sentRequest) bool { return request.call == id }); i >= 0 {
			base := r.list[i]
			r.list, r.bytes = slices.Delete(r.list, i, i+1), r.bytes-len(base.text)
			return base, true
		}
	}
	if len(r.list) == 0 {
		return sentRequest{}, false
	}
	return r.list[len(r.list)-1], true
}

func (r *recentRequests) add(request sentRequest) {
	r.list, r.bytes = append(r.list, request), r.bytes+len(request.text)
	for len(r.list) > 1 && (r.bytes > maxRecentBytes || r.count-r.list[0].number >= effect.MaxDeltaBack) {
		r.bytes -= len(r.list[0].text)
		r.list[0], r.list = sentRequest{}, r.list[1:]
	}
}

// sharedEnds returns the lengths of the start and the end that a text shares with a base. They do not overlap, and
// they split no character.
func sharedEnds(base, text string) (prefix, suffix int) {
	const block = 64
	most := min(len(base), len(text))
	for prefix+block <= most && base[prefix:prefix+block] == text[prefix:prefix+block] {
		prefix += block
	}
	for prefix < most && base[prefix] == text[prefix] {
		prefix++
	}
	for prefix > 0 && prefix < len(text) && !utf8.RuneStart(text[prefix]) {
		prefix--
	}
	for prefix+suffix+block <= most && base[len(base)-suffix-block:len(base)-suffix] == text[len(text)-suffix-block:len(text)-suffix] {
		suffix += block
	}
	for prefix+suffix < most && base[len(base)-1-suffix] == text[len(text)-1-suffix] {
		suffix++
	}
	for suffix > 0 && !utf8.RuneStart(text[len(text)-suffix]) {
		suffix--
	}
	return prefix, suffix
}
