---
title: meshfleet.compute
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
keep_fragments: false
mention_ancestor: false
notesdir: fragments
output:
  - file: CHANGELOG.md
    format: md
prelude_section_name: release_summary
prelude_section_title: Release Summary
sanitize_changelog: true
sections:
  - [major_changes, Major Changes]
  - [minor_changes, Minor Changes]
  - [breaking_changes, Breaking Changes / Porting Guide]
  - [deprecated_features, Deprecated Features]
  - [removed_features, Removed Features]
  - [security_fixes, Security Fixes]
  - [bugfixes, Bugfixes]
  - [known_issues, Known Issues]
trivial_section_name: trivial
use_fqcn: true
