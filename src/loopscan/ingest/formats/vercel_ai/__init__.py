"""The Vercel AI SDK."""
