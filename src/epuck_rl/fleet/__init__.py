"""Job allocation and traffic for many robots."""
