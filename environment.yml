# The route for Windows, and for torch without its GPU libraries. From this folder:
#   conda env create --file environment.yml
#   conda activate lucc-studio
name: lucc-studio
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - affine>=3.0
  - beautifulsoup4>=4.13
  - bokeh>=3.7
  - datashader>=0.18
  - filelock>=3.13
  - geopandas>=1.0
  - holoviews>=1.21
  - jinja2>=3.1
  - numba>=0.61
  - numpy>=2.2
  - openpyxl>=3.1
  - pandas>=2.2
  - panel>=1.9
  - param>=2.2
  - pillow>=10.1
  - platformdirs>=4.0
  - pooch>=1.8
  - psutil>=5.9
  - pydantic>=2.7
  - pyogrio>=0.10
  - pyproj>=3.6
  - pytorch-cpu>=2.4
  - rasterio>=1.4
  - rioxarray>=0.18
  - scipy>=1.13
  - shapely>=2.0
  - tomli-w>=1.0
  - tqdm>=4.66
  - xarray>=2025.1
  - zarr>=3.0
  - jupyterlab
  # Unpinned, the solver can choose an SQLite so old that rasterio fails to import.
  - sqlite>=3.45
  - pip
  - pip:
      - --editable .
