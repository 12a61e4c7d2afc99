"""General subjects, each with narrower ones. They are candidates for labels, since tables seldom spell their subject.

The list is model-written. It covers everyday life, public statistics, science and business, and no lake in particular.
"""

from kglake.store.view import reachable

_LIST = """
agriculture: crops, crop yields, livestock, cattle, sheep, pigs, poultry, dairy, farms, soil, fertilizer, irrigation,
  pesticides, plant diseases, plant breeding, seeds, cereals, wheat, maize, rice, barley, soybeans, cotton, potatoes,
  vegetables, fruit, horticulture, fisheries, aquaculture, forestry, farmland
animals: birds, fish, insects, mammals, reptiles, amphibians, pets, dogs, horses, wildlife, marine life, primates,
  rodents, animal behavior, zoology, veterinary care
biology: genetics, genomics, gene expression, proteins, cells, bacteria, evolution, anatomy, physiology, plants, trees,
  flowers, species, ecology, neuroscience, metabolism, body measurements
business: companies, small businesses, startups, retail, brands, business licenses, mergers, executives, franchises
crime: police, arrests, courts, prisons, sentencing, violence, homicide, theft, burglary, assault, sexual violence,
  domestic abuse, hate crime, guns, fraud, corruption, drug offenses, human trafficking, crime victims, terrorism
culture: art, paintings, museums, books, literature, libraries, languages, religion, heritage, theater, fashion,
  photography, festivals, philosophy
customers: customer accounts, customer profiles, contacts, customer addresses, customer segments, loyalty programs,
  churn, customer satisfaction, consent, memberships, customer reviews
customer support: support tickets, complaints, call centers, service requests, help desk, service levels, warranties
economy: economic growth, GDP, national accounts, prices, inflation, consumer spending, household income, productivity,
  international trade, exports, imports, tariffs, industry, commodities, recessions, economic development, exchange
  rates, interest rates, money supply, foreign investment
education: schools, students, universities, college admissions, enrollment, exams, test scores, grades, teachers,
  courses, literacy, graduation, tuition, school attendance, preschool, vocational training, education spending
energy: electricity, power plants, power grid, energy consumption, fuel, oil, natural gas, coal, nuclear power,
  renewable energy, solar power, wind power, heating, energy prices, meter readings, mining
entertainment: movies, music, songs, television, celebrities, actors, comics, video games, board games, gambling, toys,
  concerts, streaming, awards, hobbies
environment: pollution, air quality, emissions, climate change, water, water quality, sanitation, rivers, oceans, waste,
  recycling, forests, land use, biodiversity, conservation, parks, natural resources, sustainability, noise
finance: accounting, general ledger, invoices, billing, payments, transactions, refunds, expenses, budgets, revenue,
  profit, cash flow, accounts payable, accounts receivable, financial statements, fixed assets, currencies, banking,
  bank accounts, loans, mortgages, credit cards, credit risk, debt, stock market, bonds, investments, cryptocurrency
food: nutrition, diet, calories, hunger, food prices, food safety, restaurants, recipes, groceries, meat, sweets,
  drinks, coffee, wine, beer
geography: countries, cities, maps, boundaries, postal codes, place names, mountains, lakes, islands, elevation
government: public spending, taxes, public debt, public services, local government, civil service, regulation, permits,
  inspections, public contracts, grants, foreign aid, diplomacy, treaties, international relations, emergency services
health: diseases, infectious diseases, epidemics, vaccination, cancer, heart disease, blood pressure, diabetes, obesity,
  respiratory diseases, HIV, malaria, COVID-19, influenza, mental health, suicide, addiction, smoking, alcohol, drug
  use, mortality, causes of death, life expectancy, child health, pregnancy, hospitals, patients, doctors, health care,
  health insurance, health spending, medication, surgery, diagnoses, lab tests, clinical trials, injuries, disability,
  dental care, sleep, exercise
history: ancient history, archaeology, colonialism, slavery, monarchs, genealogy
housing: house prices, home sales, rents, real estate, buildings, construction, building permits, homelessness, social
  housing, zoning, urban planning, tenants
human resources: employees, payroll, recruitment, job applicants, staff training, performance reviews, employee
  benefits, absences, timesheets, shifts, departments, staff turnover
insurance: insurance claims, insurance policies, premiums, underwriting, policyholders, car insurance, life insurance
inventory: stock levels, warehouses, stock movements, replenishment, spare parts
law: legislation, lawsuits, judges, lawyers, contracts, patents, compliance, audits, privacy, risk management, fines
logistics: shipments, deliveries, freight, carriers, supply chain, fleet, parcels, postal services, customs
manufacturing: factories, production lines, machines, maintenance, quality control, defects, work orders, materials
marketing: marketing campaigns, advertising, email marketing, promotions, discounts, web analytics, web traffic, page
  views, conversions, market research, newsletters
media: news, newspapers, journalism, social media, radio, podcasts, publishing, emails
politics: elections, election results, voter turnout, voters, polls, public opinion, candidates, campaign finance,
  political parties, parliament, congress, presidents, democracy, referendums, protests, lobbying, ideology
population: census, demographics, population growth, births, fertility, deaths, aging, migration, refugees, ethnicity,
  households, families, marriage, divorce, children, baby names, urbanization
products: product catalog, product categories, price lists, product reviews, product usage
psychology: personality, emotions, happiness, memory, intelligence, perception, behavior, relationships, stress
purchasing: suppliers, purchase orders, procurement, tenders, vendor contracts
sales: orders, order items, returns, shopping carts, stores, point of sale, online shopping, sales leads, sales
  opportunities, quotes, sales targets, sales forecasts, commissions, subscriptions, auctions
science: physics, chemistry, astronomy, planets, spaceflight, geology, earthquakes, volcanoes, minerals, mathematics,
  probability, engineering, scientific research, scientific publications
society: poverty, inequality, gender equality, human rights, welfare, pensions, discrimination, race, social care,
  charities, volunteering, quality of life, social attitudes
sports: football, soccer, basketball, baseball, hockey, tennis, golf, cricket, rugby, running, swimming, cycling,
  boxing, motor racing, skiing, Olympics, athletes, tournaments, chess
technology: internet, software, computers, mobile phones, telecommunications, networks, servers, server logs, databases,
  cloud computing, cybersecurity, user accounts, logins, software bugs, deployments, outages, sensors, mobile apps,
  artificial intelligence, data pipelines
transport: cars, vehicles, roads, traffic, road accidents, parking, public transport, buses, railways, aviation,
  flights, airports, ships, ports, taxis, bicycles, commuting, fuel economy, bridges
travel: tourism, hotels, bookings, visitors, holidays
war: military, armed conflicts, battles, weapons, military spending, casualties, veterans, peacekeeping
weather: temperature, rainfall, snow, wind, storms, hurricanes, floods, droughts, wildfires, climate, natural disasters
work: employment, unemployment, jobs, wages, salaries, occupations, labor force, working hours, trade unions, workplace
  safety, retirement, child labor
crops: cereals, soybeans, cotton, potatoes, vegetables, fruit, crop yields, seeds, plant breeding
cereals: wheat, maize, rice, barley
livestock: cattle, sheep, pigs, poultry, dairy
diseases: infectious diseases, cancer, heart disease, diabetes, respiratory diseases
infectious diseases: epidemics, HIV, malaria, COVID-19, influenza
health care: hospitals, patients, doctors, health insurance, health spending, medication, surgery, dental care
elections: election results, voter turnout, voters, candidates, referendums
violence: homicide, assault, sexual violence, domestic abuse, terrorism
accounting: general ledger, invoices, expenses, accounts payable, accounts receivable, financial statements
banking: bank accounts, loans, mortgages, credit cards, credit risk
international trade: exports, imports, tariffs
pollution: air quality, emissions, water quality, waste
natural disasters: earthquakes, volcanoes, hurricanes, floods, droughts, wildfires
aviation: flights, airports
"""
_LINES = (line.partition(": ") for line in _LIST.strip().replace("\n  ", " ").split("\n"))
NARROWER = {broad: tuple(rest.split(", ")) for broad, _, rest in _LINES}
SUBJECTS = tuple(dict.fromkeys(each for broad, narrower in NARROWER.items() for each in (broad, *narrower)))
BELOW = {broad: sorted(reachable(narrower, lambda it: NARROWER.get(it, ()))) for broad, narrower in NARROWER.items()}
BROADEST = frozenset(NARROWER).difference(*NARROWER.values())
OTHER = "Other"  # the label of the topic for tables that no other label fits
