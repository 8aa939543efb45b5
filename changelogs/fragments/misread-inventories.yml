---
breaking_changes:
  - A role's variable in other letter case or with hyphens, such as ``Ray_Num_CPUs``, was ignored and is now refused.
    Rename it as the error says, or to a name of your own if it is not meant for the role.
  - A host on the first line of an INI inventory that starts with a byte-order mark lost its variables, and is now
    refused. Save the file without the mark.
