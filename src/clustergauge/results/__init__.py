"""What the verbs return, and its wording as text and HTML."""
