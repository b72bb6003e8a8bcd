package format

// UseFullChunks ends the small chunks that a test began with.
func (c *Chunker) UseFullChunks() { c.size = defaultChunkSize }
