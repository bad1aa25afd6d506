"""The dashboard. Text is built as `Text` objects throughout, so nothing is ever parsed as markup."""
