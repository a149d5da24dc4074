package openai

// Completion is a whole answer, or one chunk of a stream.
type Completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []Choice `json:"choices"` // never null, which SDKs fail on
	Usage   *Usage   `json:"usage,omitzero"`
}

// Choice has a Message in a whole answer, and a Delta in a chunk.
type Choice struct {
	Index        int      `json:"index"`
	Message      *Message `json:"message,omitzero"`
	Delta        *Delta   `json:"delta,omitzero"`
	FinishReason *string  `json:"finish_reason"`
}

// Message is the assistant's whole message.
type Message struct {
	Role      string     `json:"role"`
	Content   *string    `json:"content"` // null beside calls, if there is no prose
	Reasoning string     `json:"reasoning_content,omitzero"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
}

// Delta is a piece of a message. It has one kind of thing, and at most one
// call, since some clients drop the rest.
type Delta struct {
	Role      string        `json:"role,omitzero"`
	Content   *string       `json:"content,omitzero"`
	Reasoning string        `json:"reasoning_content,omitzero"`
	ToolCalls []IndexedCall `json:"tool_calls,omitempty"`
}

// ToolCall is one call that the client is asked to run.
type ToolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function Function `json:"function"`
}

// IndexedCall is a call in a stream. It always comes whole.
type IndexedCall struct {
	Index int `json:"index"`
	ToolCall
}

// Function is what a call asks for. Arguments is a JSON object, as a string.
type Function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Usage carries the one number that the site gives: the size of the chat's
// context. It stands as both the prompt and the total, since clients read those
// to see how full the context is. CompletionTokens is always 0.
type Usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
}
