package conoltest

import (
	"net/http"
	"time"
)

// Placement says where in an event the assistant's text is.
type Placement int

// The placements.
const (
	PreviewThenLogs Placement = iota
	PreviewOnly               // logs hold only the user's turn
	LogsOnly                  // a log entry grows
)

// Tail says whether an event repeats what earlier ones held.
type Tail int

// The tails.
const (
	Whole        Tail = iota
	WithOffsets       // only what changed, placed by "from" and "logFrom"
	WithoutPlace      // only what changed, and nothing says so
)

// Options are the switches. The zero value gives the commonest reports: text
// moves from preview to logs, "done" ends the turn, and the stream stays open.
type Options struct {
	// Reply scripts the model. It may be called concurrently.
	Reply func(Chat) Reply
	// SignedIn decides which requests get a 401. Nil lets all in.
	SignedIn func(*http.Request) bool
	// Intercept sees each signed-in request first, and reports whether it answered.
	Intercept func(http.ResponseWriter, *http.Request) bool

	Placement     Placement
	Tail          Tail
	Prefix        string // of each event, if not "data: "
	BareJSON      bool   // no prefix and no blank lines
	StringContent bool   // content is a string, not parts
	UntypedParts  bool
	Gzip          bool // although the client did not offer it

	Piece int           // characters added by each snapshot; 8 by default
	Pace  time.Duration // before each event

	NoDone       bool // only the status tells that the chat has ended
	StoppedEarly bool // the status is "stopped" while text is still to come
	Close        bool // the stream is closed after the last event
	CutEvery     int  // the connection breaks, in mid-line, after this many new events
	Replay       bool // a reopened stream starts from the first event, not the latest

	QuietSubstitute bool // every chat gets Substitute, and only contextUsage shows it

	NoCatalogue bool
	NoCredit    bool
	NoUsage     bool
}

// Chat is what a client sent to create one.
type Chat struct {
	Prompt                string
	Model, Preset, Effort string
	Images                []Image
}

// Image is an uploaded asset.
type Image struct {
	MediaType string
	Data      []byte
}

// Reply is what becomes of a chat.
type Reply struct {
	Thinking string
	Draft    string   // is previewed first, and then rewritten as Text
	Text     string   // the answer
	More     []string // further messages in the same stage
	Stages   []string // further stages, of one message each

	Hold   <-chan struct{} // if set, the end of the turn waits for it
	Error  string          // an error event takes the place of "done"
	Events []string        // lines that take the place of all the above

	Status int  // creation fails with this status
	Lost   bool // the chat is created, and the connection breaks before the answer
}
