"""The whole review loop, with no file, clock or model: records in, questions and claims out."""
