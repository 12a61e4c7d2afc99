# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

data:
  /*:
    ref: The file's path or URI.
    directory: The path of a managed directory. By default it is your own space.
    metadata: Keys with their values, such as those that a schema asks for.
    savepoint: A version's name, under which the file can stand beside others of its name.
    mode: What to do if the name is taken. `create` refuses, and `archive` overwrites but keeps the old content.
    file_metadata: Metadata for single files, by the name of each.
    bundle: Store the files as one ZIP file of this name.
  /directories:
    path: Only this directory and those under it.
  /directories/*:
    path: The directory's path.
  /files:
    text: Words that must each occur in the path, title, description, tags or metadata.
    directory: Only the files below this directory or space. `@` is your own space.
    name: Only the files whose name matches this glob.
    extension: Only the files with this extension.
    since: Only the files whose content last changed from this time on.
    until: Only the files whose content last changed before this time.
    min_size: Only the files of at least so many bytes.
    max_size: Only the files of at most so many bytes.
    metadata: Keys, each with a value that it must have. `*` is any value.
    status: Only the files with this status. Deleted files are listed only if you ask for them.
    shared: Only the files that are shared by you or with you.
  /files/download:
    range: The bytes to give, counted from 0, as `FIRST-LAST`, `FIRST-` or `-COUNT`.
    if_range: A SHA-256. If the file no longer has it, you get the whole file.
  /files/register:
    url: Where the file lies.
    name: What to call it. By default it is the URL's last segment.
  /files/move:
    directory: The directory or space to move it to. `@` is your own space.
    name: Its new name.
  /files/replicate:
    location: The folder or URL to copy from.
    exclude: Globs of the paths to leave out.
  /files/check:
    sizes: The name of each file, with its size in bytes.
  /files/upload:
    files: The files to store.
    names: A name for each file, in place of those of the form's parts.
  /files/history:
    ref: The path or URI of a file or a directory.
    action: Only the operations of this kind, such as `download`.

access:
  /quotas*:
    everyone: For an admin, also the whole tenant and the accounts that have no quota.
    limit: The quota in bytes. Without it, the quota is removed.
    user: The account that the quota is for. Without it, the operator sets the tenant's.
  /users/clear:
    name: The name of a removed account.

calls:
  /files/upload: |-
    -F files=@prices.csv -F 'metadata={"project": "tea"}'
