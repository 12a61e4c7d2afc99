"""The operations on notes, and `lake.notes`."""

import uuid

from kglake.features.notes.settings import NoteSettings

from kglake.kernel.calls import Calls, forward
from kglake.kernel.operation import Outcome, Session, operation
from kglake.model.refs import resolve
from kglake.store.terms import DEFAULT_GRAPH, literal, text_of
from kglake.store.vocabulary import DCT, KGL, RDF, Namespace

NOTE = Namespace("urn:kglake:note:")


@operation("POST", "/notes/add")
def add_note(session: Session, ref: str, text: str) -> Outcome:
    """Leave a note on a resource."""
    if len(text) > (limits := session.settings.of(NoteSettings)).note_letters:
        raise limits.passed("note_letters", "The note is longer than {} letters")
    with session.edit() as edit:
        note = NOTE[uuid.uuid4().hex]
        pairs = (RDF.type, KGL.Note), (KGL.noteOn, resolve(edit.draft, ref)), (DCT.title, literal(text))
        edit.claims.add([(note, p, o, DEFAULT_GRAPH) for p, o in pairs])
        return edit.commit("Add a note")


@operation("GET", "/notes")
def list_notes(session: Session) -> list[str]:
    """The texts of all notes."""
    with session.read() as store:
        return sorted(text_of(store.object(each, DCT.title)) for each in store.subjects(RDF.type, KGL.Note))


class Notes(Calls, under="notes"):
    add = forward(add_note)
    ls = forward(list_notes)
