package page

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// longestLabel bounds what is kept of an element's text.
const longestLabel = 200

// Document is what an HTML page offers to a script or a person.
type Document struct {
	Base     string  // the href of its base tag
	Metas    []Field // by name
	Hidden   []Field // every hidden input, in a form or not
	Controls []*Control
	Forms    []*Form
	Scripts  []string // addresses, as they are written
	Inline   []string // the text of each script that has some
	Data     []Field  // every data attribute
	// PolicyNonce is the one with which its content security policy admits scripts.
	PolicyNonce string
}

// Resolve returns the HTTP address that ref stands for in the document at base, or nil.
func (d *Document) Resolve(base *url.URL, ref string) *url.URL {
	ref = strings.TrimSpace(ref)
	if ref == "" || ref[0] == '#' {
		return nil
	}
	if stated, err := base.Parse(d.Base); err == nil {
		base = stated
	}
	u, err := base.Parse(ref)
	if err != nil || !strings.HasPrefix(u.Scheme, "http") {
		return nil
	}
	u.Fragment, u.RawFragment, u.User = "", "", nil
	return u
}

// Field is a name and its value.
type Field struct{ Name, Value string }

// Form is a form, with what it would send if nobody touched it.
type Form struct {
	Action, Method string
	Hidden         []Field
	// AsksForInput is set if a person could type or choose something in it, other than by ticking a box.
	AsksForInput bool
}

// Control is a link, a button, or another element that names an address in a data attribute.
type Control struct {
	Tag        string
	Attributes []Field
	Label      string
	Form       *Form // the form that it submits, or nil
}

// Attribute returns the value of the first of the named attributes that c has.
func (c *Control) Attribute(names ...string) string {
	for _, name := range names {
		if value := Find(c.Attributes, name); value != "" {
			return value
		}
	}
	return ""
}

// Find returns the value of the first field of that name, or "".
func Find(fields []Field, name string) string {
	if i := slices.IndexFunc(fields, func(f Field) bool { return strings.EqualFold(f.Name, name) }); i >= 0 {
		return fields[i].Value
	}
	return ""
}

// Parse reads a page in one pass. Any input gives a document.
func Parse(body []byte) *Document {
	var p parser
	tokens := html.NewTokenizer(bytes.NewReader(body))
	for {
		switch tokens.Next() {
		case html.ErrorToken:
			return &p.doc
		case html.StartTagToken, html.SelfClosingTagToken:
			p.open(readTag(tokens))
		case html.EndTagToken:
			name, _ := tokens.TagName()
			p.close(string(name))
		case html.TextToken:
			p.text(tokens.Text())
		}
	}
}

func readTag(tokens *html.Tokenizer) *Control {
	name, more := tokens.TagName()
	element := &Control{Tag: string(name)}
	for more {
		var key, value []byte
		key, value, more = tokens.TagAttr()
		element.Attributes = append(element.Attributes, Field{string(key), string(value)})
	}
	return element
}

type parser struct {
	doc      Document
	form     *Form    // the one that is open
	control  *Control // the one whose label is being read
	inScript bool
}

func (p *parser) text(text []byte) {
	switch {
	case p.inScript:
		p.doc.Inline = append(p.doc.Inline, string(text))
	case p.control != nil && len(p.control.Label) < longestLabel:
		p.control.Label += string(bytes.TrimSpace(text))
	}
}

func (p *parser) open(e *Control) {
	p.inScript = e.Tag == "script"
	for _, attribute := range e.Attributes {
		if strings.HasPrefix(attribute.Name, "data-") || attribute.Name == "hx-headers" {
			p.doc.Data = append(p.doc.Data, attribute)
		}
	}
	switch e.Tag {
	case "base":
		p.doc.Base = cmp.Or(p.doc.Base, e.Attribute("href"))
	case "meta":
		if name := e.Attribute("name"); name != "" {
			p.doc.Metas = append(p.doc.Metas, Field{name, e.Attribute("content")})
		}
	case "script":
		p.doc.PolicyNonce = cmp.Or(p.doc.PolicyNonce, e.Attribute("nonce"))
		if src := e.Attribute("src"); src != "" {
			p.doc.Scripts = append(p.doc.Scripts, src)
		}
	case "form":
		p.form = &Form{Action: e.Attribute("action"), Method: strings.ToUpper(cmp.Or(e.Attribute("method"), "GET"))}
		p.doc.Forms = append(p.doc.Forms, p.form)
	case "input", "textarea", "select":
		p.input(e)
	case "a", "button":
		if e.Tag == "button" && IsOneOf(cmp.Or(e.Attribute("type"), "submit"), "submit") {
			e.Form = p.form
		}
		p.control = e
		p.doc.Controls = append(p.doc.Controls, e)
	default:
		if e.Attribute(AddressAttributes()...) != "" && e.Tag != "link" {
			p.doc.Controls = append(p.doc.Controls, e)
		}
	}
}

// AddressAttributes are those in which a control names where it leads, the most telling first.
func AddressAttributes() []string {
	return []string{"formaction", "hx-post", "hx-delete", "hx-get", "data-url", "data-href", "href"}
}

func (p *parser) input(e *Control) {
	field := Field{e.Attribute("name"), e.Attribute("value")}
	switch strings.ToLower(e.Attribute("type")) {
	case "hidden":
		if field.Name == "" {
			return
		}
		p.doc.Hidden = append(p.doc.Hidden, field)
		if p.form != nil {
			p.form.Hidden = append(p.form.Hidden, field)
		}
	case "submit", "image":
		e.Label, e.Form = field.Value, p.form
		p.doc.Controls = append(p.doc.Controls, e)
	case "checkbox", "button", "reset":
	default:
		if p.form != nil {
			p.form.AsksForInput = true
		}
	}
}

func (p *parser) close(tag string) {
	p.inScript = false
	switch tag {
	case "form":
		p.form = nil
	case "a", "button":
		p.control = nil
	}
}
