package site

// SinkClaims says which files are one site's sinks, so that no other file is overwritten or deleted.
type SinkClaims struct {
	Files []SinkFile
	// Inherited marks a site that wrote its sinks before claims were kept. The
	// files that its site file names next are its own.
	Inherited bool
}

// SinkFile is a path that a site has written a sink to.
type SinkFile struct {
	Path string // with no link in it
	// Removed is set once the daemon has deleted the file. Whatever is there now, another program made.
	Removed bool
}
