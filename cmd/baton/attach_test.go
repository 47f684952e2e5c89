package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func blankPNG(width, height int) string {
	var out bytes.Buffer
	_ = png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height))) // A buffer takes every write.
	return out.String()
}

const onePagePDF = "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n" +
	"3 0 obj <</Type/Page/Parent 2 0 R>> endobj\ntrailer <</Root 1 0 R>>\n%%EOF\n"

// describeMedia answers with the type and size of each file that the model can see.
func describeMedia(r modelRequest) modelReply {
	text := "saw"
	for _, file := range r.Media {
		text += fmt.Sprintf(" %s:%d", file.Type, len(file.Data))
	}
	return modelReply{Text: text}
}

func lastJournal(p *clitest.Project) string {
	var run struct{ Run string }
	p.Run("show", "last", "--json").Decode(&run)
	return p.Read(filepath.Join(".baton", "runs", run.Run, "journal.jsonl"))
}

func TestAttachmentsReachTheModelAndCountAsReads(t *testing.T) {
	const source = `return [
  await agent('both', { attach: ['사진 1.dat', 'a.pdf', './a.pdf'] }),
  await agent('text', { attach: ['notes.txt', '사진 1.dat'] }),
]`
	onEachAPI(t, source, describeMedia, func(t *testing.T, p *clitest.Project) {
		picture := blankPNG(40, 30)
		p.Write("사진 1.dat", picture)
		p.Write("a.pdf", onePagePDF)
		p.Write("notes.txt", "\ufeffone\r\nkey "+clitest.Key+"\r\n")
		p.Run("run", "w").Returns(fmt.Sprintf(`["saw image/png:%d application/pdf:%d","saw image/png:%[1]d"]`, len(picture), len(onePagePDF)))
		requests := p.Server.Requests()
		wantEqual(t, "the image", string(requests[0].Media[0].Data), picture)
		clitest.Contains(t, requests[1].Prompt, "<attachment name=\"notes.txt\">\none\nkey [secret]\n</attachment>", `"사진 1.dat"`)
		wantCalls(t, p.Run("resume", "last", "--json").Outcome(), 0, 2)

		p.Write("a.pdf", onePagePDF+"\n")
		wantCalls(t, p.Run("resume", "last", "--json").Says("a.pdf changed").Outcome(), 1, 1)
		p.Write("notes.txt", "two")
		wantCalls(t, p.Run("run", "w", "--reuse", "last", "--json").Outcome(), 1, 1)
	})
}

func TestAnAgentKeepsWhatItHasSeenAcrossAKill(t *testing.T) {
	held := make(chan struct{}, 1)
	onEachAPI(t, "return agent('look', { attach: ['a.png'], tools: ['read'] })", func(r modelRequest) modelReply {
		if r.Turn < 3 {
			return llmtest.Call("read", []string{`{"path":"a.pdf"}`, `{"path":"a.png"}`}[r.Turn-1])
		}
		select {
		case <-held:
			<-r.Context.Done()
		default:
		}
		return describeMedia(r)
	}, func(t *testing.T, p *clitest.Project) {
		picture := blankPNG(50, 50)
		p.Write("a.png", picture)
		p.Write("a.pdf", onePagePDF)
		held <- struct{}{}
		process := p.Start("run", "w")
		clitest.Eventually(t, "the third request", func() bool { return len(held) == 0 })
		process.Signal(os.Kill).Wait()
		p.Run("resume", "last").Returns(fmt.Sprintf("saw image/png:%d application/pdf:%d image/png:%[1]d", len(picture), len(onePagePDF)))
		requests := p.Server.Requests()
		wantEqual(t, "requests", len(requests), 4)
		wantEqual(t, "the request after the kill", string(requests[3].Body), string(requests[2].Body))
		wantEqual(t, "copies in the journal", strings.Count(lastJournal(p), base64.StdEncoding.EncodeToString([]byte(picture))), 1)
	})
}

func TestTheJournalHoldsAnAttachmentOnce(t *testing.T) {
	const source = `return parallel(['a.png', 'copy.png', 'a.png'].map(file => async () => {
  const chat = session()
  await chat('look', { attach: [file] })
  return chat('AGAIN')
}))`
	p := withModel(t, source, describeMedia)
	picture := blankPNG(60, 60)
	p.Write("a.png", picture)
	p.Write("copy.png", picture)
	p.Run("run", "w").Exits(0)
	p.Workflow("w", strings.Replace(source, "AGAIN", "once more", 1))
	outcome := p.Run("resume", "last", "--json").Outcome()
	wantCalls(t, outcome, 3, 3)
	wantEqual(t, "answers", strings.Count(string(outcome.Result), fmt.Sprintf(`"saw image/png:%d"`, len(picture))), 3)
	wantEqual(t, "copies", strings.Count(lastJournal(p), base64.StdEncoding.EncodeToString([]byte(picture))), 1)
}

func TestAnImageIsReservedByItsPixels(t *testing.T) {
	started, both := make(chan struct{}, 2), newLatch()
	p := withModel(t, `await agent('first', { maxTokens: 10 })
return Promise.all([1, 2].map(n => agent('look ' + n, { attach: ['a.png'], maxTokens: 10 })))`, func(r modelRequest) modelReply {
		if len(r.Media) > 0 {
			if started <- struct{}{}; len(started) == 2 {
				both.open()
			}
			both.wait(r)
		}
		return modelReply{Text: "ok", InputTokens: 100, OutputTokens: 1}
	})
	// At a token for each byte, this cap would not let the two requests be in flight together.
	p.Write("a.png", blankPNG(100, 100)+strings.Repeat(" ", 2<<20))
	p.Run("run", "w", "--max-tokens", "8000").Returns(`["ok","ok"]`)
}

func TestBadAttachmentsFailBeforeAnythingIsPaid(t *testing.T) {
	p := withModel(t, "return agent('look', { attach: ['fine.png', args.file] })", describeMedia)
	p.Write("fine.png", blankPNG(2, 2))
	p.Write("huge.png", blankPNG(2, 2)+strings.Repeat(" ", 21<<20))
	p.Write("wide.png", blankPNG(8001, 1))
	p.Write("cut.png", blankPNG(2, 2)[:12])
	p.Write("a.zip", "PK\x03\x04\x00\x00")
	p.Write(".env", "A=1")
	for file, want := range map[string]string{
		"gone.png": "gone.png", "huge.png": "scale it down", "wide.png": "8000 a side", "cut.png": "damaged image", "a.zip": "not a PNG, JPEG",
		"workflows": "fs.glob", ".env": "protected", "../home": "outside",
	} {
		for _, mode := range []string{"--json", "--offline", "--dry-run"} {
			if result := p.Run("run", "w", "file="+file, mode).Says("attach: ", want); result.Code == 0 {
				t.Errorf("%s %s: exit 0", file, mode)
			}
		}
	}
	p.Write("baton.toml", strings.Replace(p.Read("baton.toml"), "[prices", "vision = false\n[prices", 1))
	for _, mode := range []string{"--json", "--dry-run"} {
		p.Run("run", "w", "file=fine.png", mode).Exits(1).Says("fine.png was not sent", "cannot see images")
	}
	p.Run("run", "w", "file=fine.png", "--dry-run", "--model", "codex/gpt-6-luna").Exits(1).Says("cannot be sent fine.png")
	wantEqual(t, "requests", len(p.Server.Requests()), 0)

	p.Write("gone.png", "now it is text")
	p.Workflow("w", "return agent('look', { attach: [args.file] })")
	p.Run("run", "w", "file=gone.png").Returns("saw")
}

func TestADryRunCountsAttachments(t *testing.T) {
	p := withModel(t, "return agent('look', { attach: args?.file ? [args.file] : [] })", describeMedia)
	p.Write("a.png", blankPNG(1000, 1000)+strings.Repeat(" ", 1<<20))
	input := func(args ...string) int64 {
		return p.Run(append([]string{"run", "w", "--dry-run", "--json"}, args...)...).Exits(0).Outcome().Usage.InputTokens
	}
	if added := input("file=a.png") - input(); added < 800 || added > 1600 {
		t.Errorf("an image of a megapixel adds %d tokens", added)
	}
	p.Run("run", "w", "file=a.png", "--offline").Exits(0)
	wantEqual(t, "requests", len(p.Server.Requests()), 0)
}

func TestExampleInvoices(t *testing.T) {
	t.Parallel()
	p := libraryProject(t, "examples/invoices")
	p.Run("run", "invoices", "--offline", "--allow", "write").Exits(0).Prints(`"unread": []`)

	// The model misreads the PDF once, and never gets the scan right.
	p.Serve(llmtest.Anthropic, func(r modelRequest) modelReply {
		known := map[string][3]string{"image/png": {"alder", "S-001", "EUR"}, "application/pdf": {"parcel", "S-002", "USD"}, "image/jpeg": {"weather", "S-003", "GBP"}}[r.Media[0].Type]
		if r.Turn == 1 {
			return llmtest.Call("find_supplier", `{"name":"`+known[0]+`"}`)
		}
		total := 30.3
		if r.Turn == 2 && !strings.Contains(r.Last, known[1]) || known[0] == "weather" || known[0] == "parcel" && !strings.Contains(r.Last, "add up to 30.30") {
			total = 80.3
		}
		return librarySubmit(fmt.Sprintf(`{"supplier":%q,"number":"1","date":"2026-03-04","currency":%q,"lines":[{"item":"a","amount":10.1},{"item":"b","amount":20.2}],"total":%v}`,
			known[1], known[2], total))
	})
	var result struct {
		Invoices []struct{ File, Supplier string }
		Unread   []string
	}
	p.Run("run", "invoices", "--allow", "write").Exits(5).Says("The lines add up to 30.30").Decode(&result)
	wantEqual(t, "result", fmt.Sprint(result), "{[{inbox/alder-mill.png S-001} {inbox/imaginary-parcel.pdf S-002}] [inbox/scan 0007.jpg]}")
	clitest.Contains(t, p.Read("outputs/invoices.json"), `"total": 30.3`)

	p.Write("inbox/scan 0007.jpg", blankPNG(9, 9))
	wantCalls(t, p.Run("resume", "last", "--json").Exits(0).Outcome(), 1, 2)
}
