# A university's warehouse, fed by its own records and by an encyclopedia. The requirements ask what LUBM's 14 queries ask.
warehouse: university
prefixes:
  ub: https://example.org/university#
  campus: https://example.org/campus#
  at: https://example.org/id/
  dbo: http://dbpedia.org/ontology/
ontology: ontology.ttl
facts: [ub:Publication, ub:publicationCount]
dimensions: [ub:Department, ub:University]

sources:
  campus: internal
  encyclopedia: external

processes:
  full-professors:
    - context: campus
    - extract: campus:FullProfessor
    - &teacher
      retrieve:
        ub:name: campus:name
        ub:emailAddress: campus:emailAddress
        ub:telephone: campus:telephone
        ub:worksFor: campus:worksFor
        ub:headOf: campus:headOf
        ub:teacherOf: campus:teacherOf
        ub:undergraduateDegreeFrom: campus:undergraduateDegreeFrom
        ub:mastersDegreeFrom: campus:mastersDegreeFrom
        ub:doctoralDegreeFrom: campus:doctoralDegreeFrom
    - load: ub:FullProfessor
  associate-professors: [context: campus, extract: campus:AssociateProfessor, *teacher, load: ub:AssociateProfessor]
  assistant-professors: [context: campus, extract: campus:AssistantProfessor, *teacher, load: ub:AssistantProfessor]
  lecturers: [context: campus, extract: campus:Lecturer, *teacher, load: ub:Lecturer]
  undergraduates:
    - context: campus
    - extract: campus:UndergraduateStudent
    - &student
      retrieve:
        ub:emailAddress: campus:emailAddress
        ub:memberOf: campus:memberOf
        ub:takesCourse: campus:takesCourse
        ub:advisor: campus:advisor
        ub:undergraduateDegreeFrom: campus:undergraduateDegreeFrom
    - load: ub:UndergraduateStudent
  graduates: [context: campus, extract: campus:GraduateStudent, *student, load: ub:GraduateStudent]
  courses: [context: campus, extract: campus:Course, load: ub:Course]
  graduate-courses: [context: campus, extract: campus:GraduateCourse, load: ub:GraduateCourse]
  departments:
    - context: campus
    - extract: campus:Department
    - &unit {retrieve: {ub:subOrganizationOf: campus:subOrganizationOf}}
    - load: ub:Department
  research-groups: [context: campus, extract: campus:ResearchGroup, *unit, load: ub:ResearchGroup]

  known-universities: [context: encyclopedia, extract: dbo:University, retrieve: {ub:name: rdfs:label}]
  universities:
    - context: campus
    - extract: campus:University
    - retrieve: {ub:name: campus:name}
    - synchronize: {with: known-universities, on: ub:name}
    - load: ub:University
  papers:
    - context: campus
    - extract: campus:Publication
    - retrieve: {ub:publicationAuthor: campus:publicationAuthor}
    - load: ub:Publication
  written-works:
    - context: encyclopedia
    - extract: dbo:WrittenWork
    - retrieve: {ub:name: rdfs:label, ub:publicationAuthor: dbo:author}
    - load: ub:Publication
  publication-counts:
    - context: warehouse
    - query: SELECT ?id ?author { ?id a ub:Publication ; ub:publicationAuthor ?author }
    - aggregate: {by: author, ub:publicationCount: count}
    - load

requirements:
  q01:
    title: Graduate students who take a given course
    query: SELECT ?student { ?student a ub:GraduateStudent ; ub:takesCourse at:logic }
  q02:
    title: Graduate students who stayed at their first university
    query: |
      SELECT ?student ?university ?department {
        ?student a ub:GraduateStudent ; ub:memberOf ?department ; ub:undergraduateDegreeFrom ?university .
        ?department a ub:Department ; ub:subOrganizationOf ?university .
        ?university a ub:University
      }
  q03:
    title: A professor's publications
    query: SELECT ?publication { ?publication a ub:Publication ; ub:publicationAuthor at:professor-1 }
  q04:
    title: How to reach a department's professors
    query: |
      SELECT ?professor ?name ?email ?phone {
        ?professor a ub:Professor ; ub:worksFor at:computing ; ub:name ?name ; ub:emailAddress ?email ; ub:telephone ?phone
      }
  q05:
    title: A department's people
    query: SELECT ?person { ?person a ub:Person ; ub:memberOf at:computing }
  q06:
    title: All students
    query: SELECT ?student { ?student a ub:Student }
  q07:
    title: A professor's students, by course
    query: |
      SELECT ?student ?course {
        at:professor-1 ub:teacherOf ?course . ?course a ub:Course . ?student a ub:Student ; ub:takesCourse ?course
      }
  q08:
    title: How to reach a university's students
    query: |
      SELECT ?student ?department ?email {
        ?department a ub:Department ; ub:subOrganizationOf at:north .
        ?student a ub:Student ; ub:memberOf ?department ; ub:emailAddress ?email
      }
  q09:
    title: Students who take a course from their advisor
    query: |
      SELECT ?student ?advisor ?course {
        ?student a ub:Student ; ub:advisor ?advisor ; ub:takesCourse ?course .
        ?advisor a ub:Faculty ; ub:teacherOf ?course . ?course a ub:Course
      }
  q10:
    title: All students who take a given course
    query: SELECT ?student { ?student a ub:Student ; ub:takesCourse at:logic }
  q11:
    title: A university's research groups
    query: SELECT ?group { ?group a ub:ResearchGroup ; ub:subOrganizationOf at:north }
  q12:
    title: Who chairs a university's departments
    query: |
      SELECT ?chair ?department {
        ?chair a ub:Chair ; ub:worksFor ?department . ?department a ub:Department ; ub:subOrganizationOf at:north
      }
  q13:
    title: A university's alumni
    query: SELECT ?person { at:north ub:hasAlumnus ?person . ?person a ub:Person }
  q14:
    title: All undergraduates
    query: SELECT ?student { ?student a ub:UndergraduateStudent }

rules:
  horizontal: One table for a concept, with a column for each of its roles
tables:
  fact_publication: {stores: [ub:Publication, ub:publicationAuthor], rule: horizontal}
  dim_university: {stores: ub:University, rule: horizontal}
