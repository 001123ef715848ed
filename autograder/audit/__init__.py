"""Audits an author's checks: which small edits of the solution are wrong, and keep full marks?"""
